"""Prints the tables of docs/performance.md. `cargo xtask bench` installs what this needs, and runs it."""

import argparse
from pathlib import Path

from . import databases, hub, jobs, tasks, wide, window
from .timing import Bench

BENCHES = {
    "jobs": jobs.race,
    "tenfold": jobs.tenfold,
    "wide": wide.race,
    "small": jobs.small,
    "tasks": tasks.race,
    "hub": hub.race,
    "databases": databases.race,
    "designer": window.race,
}

parser = argparse.ArgumentParser(prog="cargo xtask bench")
parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHES)}; by default, all")
for path in ("--weft", "--folder", "--servers"):
    parser.add_argument(path, type=Path, required=True, help=argparse.SUPPRESS)
parser.add_argument("--orders", type=int, default=400_000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--runs", type=int, default=3)
options = vars(parser.parse_args())
names = options.pop("names") or list(BENCHES)
if unknown := set(names) - BENCHES.keys():
    parser.error(f"there is no benchmark {unknown.pop()}")
for name in names:
    BENCHES[name](Bench(**options))
