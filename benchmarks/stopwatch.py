"""Run a command, then print its seconds, CPU seconds and peak gigabytes on a last line.

A process inherits its parent's peak of memory, so the parent has to be as small as this.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    began = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    seconds, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"\n{seconds} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024 / 1e9}")
    sys.exit(status)
