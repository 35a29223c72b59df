"""Times contenders in turn, each in a process of its own."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
WEFT = "Weft"


@dataclass(frozen=True)
class Bench:
    weft: Path
    folder: Path
    servers: Path
    orders: int
    seed: int
    runs: int

    def scratch(self, name: str) -> Path:
        """An empty folder."""
        folder = self.folder / "scratch" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder


@dataclass(frozen=True)
class Timing:
    seconds: float
    mebibytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:,} MiB"


Command = Sequence[str | Path]


def call(command: Command, stdin: str = "") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=CHECKOUT, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done


def once(command: Command, *, tells_time: bool = False) -> Timing:
    """A peer tells its own time, so that Python's start does not count against it."""
    started = time.perf_counter()
    done = call(["time", "--format=%M", *command])
    seconds = float(done.stdout.splitlines()[-1]) if tells_time else time.perf_counter() - started
    return Timing(seconds, int(done.stderr.splitlines()[-1]) >> 10)


def peer(module: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", f"benches.{module}", *arguments]


def in_turn(bench: Bench, commands: dict[str, Command]) -> dict[str, Timing]:
    """The median time and the highest peak of each. Each writes into the scratch folder of its name."""
    taken: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(bench.runs):
        for name, command in commands.items():
            bench.scratch(name)
            taken[name].append(once(command, tells_time=name != WEFT))
    return {
        name: Timing(statistics.median(run.seconds for run in runs), max(run.mebibytes for run in runs))
        for name, runs in taken.items()
    }


def against_fastest(timings: dict[str, Timing]) -> tuple[float, list[str]]:
    """How many times as fast Weft is, and the cells that say so."""
    name = min(timings.keys() - {WEFT}, key=lambda name: timings[name].seconds)
    ratio = timings[name].seconds / timings[WEFT].seconds
    return ratio, [str(timings[WEFT]), f"{name} {timings[name]}", f"{ratio:.2f}"]


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
