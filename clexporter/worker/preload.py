"""Imports that run while something else is waited for. Imports are a third of a whole probe.

Without the thread a `check` takes 1.2 times as long, where the driver needs 0.25 s to start.
"""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from clexporter.worker.opencl.loader import set_pyopencl_home

_SWITCH_SECONDS = 0.0001  # each of a listing's many calls into the driver waits this long
_TESTS = (
    "full_width.cases",
    "instructions.cases",
    "quick.integer",
    "quick.memory",
    "quick.transfer",
)


def import_native_code() -> None:
    """Before the driver is loaded, so that a crash in it is not taken for the card's."""
    importlib.import_module("numpy.random")


@contextlib.contextmanager
def importing_the_suite() -> Iterator[None]:
    """In a thread, while the driver starts up."""
    set_pyopencl_home()  # now, since a new variable is not safe while the driver reads others
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with ThreadPoolExecutor(1) as thread:
        imported = thread.submit(_import_the_suite)
        yield
        sys.setswitchinterval(usual)
        imported.result()


def _import_the_suite() -> None:
    for name in ("suite", *_TESTS):
        importlib.import_module(f"clexporter.worker.probes.{name}")
    # For each kernel, this compiles Python code that the session never calls: 20 ms of a probe.
    invoker: Any = importlib.import_module("pyopencl.invoker")
    invoker.generate_enqueue_and_set_args = lambda *_, **__: (None, None)
