"""Measure the time and memory of processes and functions."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from foldsense.storage.paths import get_data_directory

FOLDSENSE = (sys.executable, "-m", "foldsense")
# A child's peak memory includes its parent's at the fork, so a small process launches the command.
_LAUNCHER_SCRIPT = """
import os, subprocess, sys, time
start_time = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start_time, usage.ru_maxrss // 1024)
sys.exit(bool(status))
"""


def measure_process(*command, repeats=1):
    """Return a command's minimum wall time in seconds, and its peak memory in MB."""
    durations, peak_sizes = [], []
    for _ in range(repeats):
        launcher = [sys.executable, "-c", _LAUNCHER_SCRIPT, *map(str, command)]
        process = subprocess.run(launcher, capture_output=True, text=True, check=False)
        if process.returncode:
            raise RuntimeError(process.stderr)
        seconds, megabytes = process.stdout.split()
        durations.append(float(seconds))
        peak_sizes.append(int(megabytes))
    return min(durations), max(peak_sizes)


def measure_seconds(function):
    """Return the wall time of one call of `function`."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


@contextmanager
def use_data_directory():
    """Use a temporary, offline data directory that has only the weights."""
    weights_directory, original_environment = get_data_directory() / "weights", dict(os.environ)
    with tempfile.TemporaryDirectory() as temporary_directory:
        home = Path(temporary_directory)
        (home / "weights").symlink_to(weights_directory)
        os.environ.update(FOLDSENSE_HOME=str(home), FOLDSENSE_OFFLINE="1")
        try:
            yield home
        finally:
            os.environ.clear()
            os.environ.update(original_environment)
