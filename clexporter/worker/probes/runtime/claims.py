"""What a device promises about its arithmetic. The host checks nothing beyond that."""

from dataclasses import dataclass

import pyopencl as cl

_QUERIES = {
    16: cl.device_info.HALF_FP_CONFIG,
    32: cl.device_info.SINGLE_FP_CONFIG,
    64: cl.device_info.DOUBLE_FP_CONFIG,
}


@dataclass(frozen=True, slots=True)
class FloatClaims:
    rounds_to_nearest: bool = False
    """So OpenCL fixes every bit of an addition, a multiplication and an `fma`."""
    denormals: bool = False
    infinities: bool = False
    """And NaNs."""


def float_claims(device: cl.Device, bits: int) -> FloatClaims:
    try:
        mask = device.get_info(_QUERIES[bits])
    except cl.Error:
        return FloatClaims()
    assert isinstance(mask, int)
    return FloatClaims(
        bool(mask & cl.device_fp_config.ROUND_TO_NEAREST) and has_full_profile(device),
        bool(mask & cl.device_fp_config.DENORM),
        bool(mask & cl.device_fp_config.INF_NAN),
    )


def has_full_profile(device: cl.Device) -> bool:
    try:
        return device.profile == "FULL_PROFILE"
    except (cl.Error, UnicodeDecodeError):
        return False  # the embedded profile promises less, so it raises no false alarm
