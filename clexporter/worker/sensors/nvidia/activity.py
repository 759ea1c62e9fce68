"""An NVIDIA card's activity and PCIe traffic, from its GPM counters. They came with Hopper."""

import math
import time

from clexporter.model.hardware.reading import Activity, Direction
from clexporter.worker.sensors import values
from clexporter.worker.sensors.nvidia.nvml import API, Handle

_WINDOW_SECONDS = 0.12  # the card refreshes its counters every 0.1 s
_PERCENTS = {
    Activity.ENGINE: API.NVML_GPM_METRIC_GRAPHICS_UTIL,
    Activity.COMPUTE_UNITS: API.NVML_GPM_METRIC_SM_UTIL,
    Activity.TENSOR: API.NVML_GPM_METRIC_ANY_TENSOR_UTIL,
    Activity.MEMORY: API.NVML_GPM_METRIC_DRAM_BW_UTIL,
}
_MEBIBYTES_PER_SECOND = {
    Direction.TRANSMIT: API.NVML_GPM_METRIC_PCIE_TX_PER_SEC,
    Direction.RECEIVE: API.NVML_GPM_METRIC_PCIE_RX_PER_SEC,
}
_METRICS = (*_PERCENTS.values(), *_MEBIBYTES_PER_SECOND.values())


class ActivityWindow:
    """Opens when it is made, so that other queries can fill the wait."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        support = handle.ask("nvmlGpmQueryDeviceSupport")
        wanted = 2 if support and support.isSupportedDevice else 0
        # Never freed, since they serve until the worker ends.
        self._samples = [handle.call("nvmlGpmSampleAlloc") for _ in range(wanted)]
        self._is_open = self._take_sample()
        self._end = time.monotonic() + _WINDOW_SECONDS

    def turn(self) -> tuple[dict[Activity, float], dict[Direction, float]]:
        """The mean ratios, and the mean bytes a second, since it opened. It opens anew."""
        means = self._means()
        ratios = {part: values.ratio(means.get(metric)) for part, metric in _PERCENTS.items()}
        traffic = {way: means.get(metric) for way, metric in _MEBIBYTES_PER_SECOND.items()}
        rates = {way: mean * 2**20 for way, mean in values.known(traffic).items()}
        return values.known(ratios), rates

    def _means(self) -> dict[int, float]:
        if was_open := self._is_open:
            time.sleep(max(self._end - time.monotonic(), 0))
        self._is_open = self._take_sample()
        self._end = time.monotonic() + _WINDOW_SECONDS
        if not (was_open and self._is_open):
            return {}
        request = API.c_nvmlGpmMetricsGet_t(
            version=API.NVML_GPM_METRICS_GET_VERSION,
            numMetrics=len(_METRICS),
            sample1=self._samples[0],
            sample2=self._samples[1],
        )
        slots = dict(zip(_METRICS, request.metrics, strict=False))
        for metric, slot in slots.items():
            slot.metricId = metric
        if self._handle.call("nvmlGpmMetricsGet", request) is None:
            return {}
        answered = {metric: slot.value for metric, slot in slots.items() if not slot.nvmlReturn}
        return {metric: mean for metric, mean in answered.items() if 0 <= mean < math.inf}

    def _take_sample(self) -> bool:
        """In place of the older one."""
        self._samples.reverse()
        if not self._samples or any(each is None for each in self._samples):
            return False
        return self._handle.ask("nvmlGpmSampleGet", self._samples[1]) is not None
