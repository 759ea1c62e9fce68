"""The join with kube-state-metrics."""

COLUMNS = ("namespace", "pod", "pod_uid", "slurm_job")


def named(workloads: str) -> str:
    """Give series of opencl_device_workload_info their pods' names, where those are known."""
    own = f"max without (namespace, pod) ({workloads})"  # those two would be the exporter's
    pods = """max by (pod_uid, namespace, pod) (
        label_replace(kube_pod_info{uid!=""}, "pod_uid", "$1", "uid", "(.+)"))"""
    return f"""{own} * on (pod_uid) group_left (namespace, pod) {pods}
        or ignoring (namespace, pod) {own}"""
