"""How much a process grows by replaying a scenario. Run apart, since freed memory would hide the growth."""

import resource
import subprocess
import sys

from yk.replay import Replayer, read_runs


def growth_of(scenario):
    """Bytes, at the peak: the decisions in Python are still held then."""
    done = subprocess.run([sys.executable, __file__], input=scenario.text, capture_output=True, check=True)
    return int(done.stdout)


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize()


if __name__ == "__main__":
    replayer, before, peak = Replayer(), resident_bytes(), 0
    for run in read_runs(sys.stdin.buffer):
        if replayer.step(run):
            peak = max(peak, resident_bytes())
            replayer.answer()
    print(peak - before)
