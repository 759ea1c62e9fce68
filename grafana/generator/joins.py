"""Joins that both dashboards make."""

WORKLOAD_COLUMNS = ("namespace", "pod", "pod_uid", "slurm_job")
_PEERS = "model, driver_version, version, power_limit, partitions, test"


def with_pod_names(workloads: str) -> str:
    """Give series of opencl_device_workload_info the names that kube-state-metrics knows."""
    own = f"max without (namespace, pod) ({workloads})"  # those two would be the exporter's
    pods = """max by (pod_uid, namespace, pod) (
        label_replace(kube_pod_info{uid!=""}, "pod_uid", "$1", "uid", "(.+)"))"""
    return f"""{own} * on (pod_uid) group_left (namespace, pod) {pods}
        or ignoring (namespace, pod) {own}"""


def medians(matchers: str = "") -> str:
    """A store that several Prometheus servers write to has a median from each."""
    return f"avg by ({_PEERS}) (peers_test:opencl_benchmark:median{{{matchers}}})"


def peer_ratio(matchers: str) -> str:
    """The figures of the devices that match, over the medians of their peers."""
    return f"""device_test:opencl_benchmark:comparable{{{matchers}}}
        / on ({_PEERS}) group_left () {medians()}"""
