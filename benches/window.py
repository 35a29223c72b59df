"""The designer: the timings of designer.rs, and the processor time that the real window takes while nothing happens."""

import os
import subprocess
import time
from pathlib import Path

from . import servers
from .timing import Bench, call, heading, row

SECONDS = 10


def ticks(process: int) -> int:
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()[11:13]))


def race(bench: Bench) -> None:
    print(call(["cargo", "bench", "--locked", "--bench", "designer"]).stdout, end="")
    project = servers.example(bench, "first-steps")
    with servers.running(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], project.parent, "\n"):
        display = (project.parent / "log").read_text().split()[-1]
        settings = {**os.environ, "DISPLAY": f":{display}", "WEFT_HOME": str(project.parent)}
        with subprocess.Popen([bench.weft, project], env=settings) as window:
            time.sleep(SECONDS)
            before = ticks(window.pid)
            time.sleep(SECONDS)
            heading("Idle for", "Processor time")
            row(f"{SECONDS} s", f"{(ticks(window.pid) - before) * 1000 // os.sysconf('SC_CLK_TCK')} ms")
            window.terminate()
