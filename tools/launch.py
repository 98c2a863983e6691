"""Run a command, and print its seconds, CPU seconds, peak memory and exit status. Its output goes to stderr.

A process's peak memory starts at its parent's, so the parent has to be as small as this one.
Usage: python -I -S tools/launch.py MEMORY_CAP COMMAND..., with a cap of 0 for none.
"""

import os
import resource
import sys
import time

memory_cap, command = int(sys.argv[1]), sys.argv[2:]
if memory_cap:
    resource.setrlimit(resource.RLIMIT_AS, (memory_cap, memory_cap))
start = time.perf_counter()
process = os.posix_spawnp(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(process, 0)
unit = 1 << 20 if sys.platform == "darwin" else 1 << 10
seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
print(seconds, cpu_seconds, usage.ru_maxrss / unit, os.waitstatus_to_exitcode(status))
