"""NVIDIA's management library, with `None` for every answer that it does not give."""

import functools
from typing import Any

import pynvml

from clexporter.model.device import PciAddress

_NO_ATTACH = 2  # NVML_INIT_FLAG_NO_ATTACH, which older bindings do not name


class Handle:
    def __init__(self, pointer: object) -> None:
        self._pointer = pointer

    def get(self, query: str, *arguments: int) -> Any:
        """The answer of nvmlDeviceGet<query>."""
        return _call(f"nvmlDeviceGet{query}", self._pointer, *arguments)

    def get_first(self, *queries: str) -> Any:
        """For a query that drivers of different ages know by different names."""
        answers = (self.get(query) for query in queries)
        return next((answer for answer in answers if answer is not None), None)


def find(address: PciAddress, *, spare_others: bool) -> Handle | None:
    """Starting NVML wakes every card, unless it is told to spare them."""
    if not ((spare_others and _start(_NO_ATTACH)) or _start(0)):
        return None
    pointer = _call("nvmlDeviceGetHandleByPciBusId", str(address))
    return None if pointer is None else Handle(pointer)


@functools.cache
def _start(flags: int) -> bool:
    try:
        pynvml.nvmlInitWithFlags(flags)
    except pynvml.NVMLError:
        return False
    return True


def _call(name: str, *arguments: object) -> Any:
    function = getattr(pynvml, name, None)
    try:
        return function(*arguments) if function else None
    except (pynvml.NVMLError, UnicodeDecodeError):
        return None
