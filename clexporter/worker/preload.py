"""Imports numpy while the driver starts up. Each takes about a fifth of a whole probe."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

_SWITCH_SECONDS = 0.0001  # each of a listing's many calls into the driver waits this long


@contextlib.contextmanager
def importing_numpy() -> Iterator[None]:
    # Or numpy would set it meanwhile, which is not safe while the driver reads the environment.
    # pyopencl sets a variable too, and so is imported afterwards.
    os.environ.setdefault("OPENBLAS_MAIN_FREE", "1")
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with ThreadPoolExecutor(1) as thread:
        imported = thread.submit(importlib.import_module, "numpy.random")
        yield
        sys.setswitchinterval(usual)
        imported.result()
