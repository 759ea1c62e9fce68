"""The environment variables that hide cards from a process."""

import os
from collections.abc import Mapping

from clexporter.model.device import AMD, INTEL, NVIDIA
from clexporter.model.text import printable

_VARIABLES = {
    NVIDIA: ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"),
    AMD: ("ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
    INTEL: ("ZE_AFFINITY_MASK",),
}


def hiding_variables(environment: Mapping[str, str] = os.environ) -> dict[int, str]:
    """By PCI vendor ID, those that are set, with their values."""
    return {
        vendor: " ".join(
            printable(f"{name}={environment[name]}")
            for name in names
            if environment.get(name, "all") != "all"
        )
        for vendor, names in _VARIABLES.items()
    }
