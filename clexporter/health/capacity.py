"""Whether a card has fewer compute units or less memory than it had."""

from clexporter.model.device import Device
from clexporter.model.history import Capacity
from clexporter.model.quantity import format_bytes

_MEMORY_TOLERANCE = 0.03  # what a driver keeps for itself changes with its version


def high_water(capacity: Capacity, device: Device, partitions: int) -> Capacity:
    if device.is_cpu:
        return Capacity()  # its size is whatever the process's cgroup allows
    # Drivers count differently, and ECC takes its share of the memory.
    setup = f"{device.driver}, {device.steady_model}, ECC {device.features.ecc}"
    # Parts of another size come from repartitioning; fewer of the same size, from a loss.
    resized = (
        partitions != capacity.partitions_now and device.compute_units != capacity.compute_units
    )
    earlier = capacity if capacity.setup == setup and not resized else Capacity()
    memory = None if device.features.unified_memory else device.global_memory_bytes
    return Capacity(
        setup,
        max(earlier.compute_units, device.compute_units or 0),
        max(earlier.memory_bytes, memory or 0),
        max(earlier.partitions, partitions),
        partitions,
    )


def loss(capacity: Capacity, device: Device) -> str:
    """A sentence on what is lost, if anything is."""
    units, memory, losses = device.compute_units, device.global_memory_bytes, []
    if capacity.partitions_now < capacity.partitions:
        losses.append(f"{capacity.partitions_now} of its {capacity.partitions} partitions")
    if units and units < capacity.compute_units:
        losses.append(f"{units} of its {capacity.compute_units} compute units")
    if memory and memory < capacity.memory_bytes * (1 - _MEMORY_TOLERANCE):
        losses.append(f"{format_bytes(memory)} of its {format_bytes(capacity.memory_bytes)}")
    return f"It has only {' and '.join(losses)} left." if losses else ""
