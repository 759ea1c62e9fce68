import subprocess
import sys

from clexporter.host.drivers import pyopencl_directory

SHOW = """
import os
from clexporter.worker.opencl.loader import Loader
os.environ.pop("PYOPENCL_HOME", None)
Loader()
print(os.environ["PYOPENCL_HOME"])
"""


def test_loader_finds_the_variable_without_which_pyopencl_2025_1_crashes():
    shown = subprocess.check_output([sys.executable, "-c", SHOW], text=True)
    assert shown.strip() == str(pyopencl_directory())
