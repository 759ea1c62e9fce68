"""Joins that both dashboards make."""

from clexporter.views.metrics.fleet import COMPARED_TESTS

WORKLOAD_COLUMNS = ("namespace", "pod", "pod_uid", "slurm_job")
_FIGURES = "opencl_benchmark_operations_per_second|opencl_benchmark_bytes_per_second"
_PEERS = "model, driver_version, version, power_limit, partitions"


def unique(series: str) -> str:
    """An old and a new series of one device overlap for a while after a pod's restart."""
    return f"topk by (cluster, instance, device) (1, {series})"


def with_card(series: str) -> str:
    """Add the label `card`, which is `device` without the number of a partition."""
    return f'label_replace({series}, "card", "$1", "device", "([^/]+).*")'


def with_action(cards: str) -> str:
    """Add the label `action` to the series of cards that have one."""
    action = "topk by (cluster, instance, card) (1, card:opencl_device_action:weightiest ^ 0)"
    return f"""{cards} * on (cluster, instance, card) group_left (action) {action}
        or ignoring (action) {cards}"""


def with_pod_names(workloads: str) -> str:
    """Give series of opencl_device_workload_info the names that kube-state-metrics knows."""
    own = f"max without (namespace, pod) ({workloads})"  # those two would be the exporter's
    return f"""{own} * on (pod_uid) group_left (namespace, pod) {pods('uid!=""')}
        or ignoring (namespace, pod) {own}"""


def pods(matcher: str) -> str:
    return f"""max by (pod_uid, namespace, pod) (
        label_replace(kube_pod_info{{{matcher}}}, "pod_uid", "$1", "uid", "(.+)"))"""


def medians(matchers: str = "") -> str:
    """A store that several Prometheus servers write to has a median from each."""
    return f"avg by ({_PEERS}, test) (peers_test:opencl_benchmark:median{{{matchers}}})"


def peer_ratio(devices: str, *descriptions: str) -> str:
    """The figures of the devices that match, over the medians of their peers.

    `descriptions` match labels that only opencl_benchmark_peer_info has.
    """
    peers = unique(f"opencl_benchmark_peer_info{{{', '.join([devices, *descriptions])}}}")
    return f"""{{__name__=~"{_FIGURES}", test=~"{"|".join(COMPARED_TESTS)}", {devices}}}
        * on (cluster, instance, device) group_left (card, {_PEERS}) {peers}
        / on ({_PEERS}, test) group_left () {medians()}"""
