"""Run a command, then print its wall time in seconds and its peak memory in MB.

A child's peak counts from its parent's size, so the parent must be as small as this one.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
status = subprocess.run(sys.argv[1:], check=False).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
