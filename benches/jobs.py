"""The seven jobs of projects/benchmarks, beside their peers and at ten times the size."""

import dataclasses
import statistics
import sys
from pathlib import Path

import duckdb
import polars as pl

from . import orders, peers
from .timing import WEFT, Bench, Command, against_fastest, heading, in_turn, once, peer, row

GOALS = dict(zip(peers.PEERS, [2, 2, 10, 4, 2, 3, 1], strict=True))
BUDGET_MEBIBYTES = 512


def in_weft(bench: Bench, job: str, source: Path) -> Command:
    folders: Command = ["-p", f"in={source}", "-p", f"out={bench.scratch(WEFT)}", "--state", bench.scratch("state")]
    return [bench.weft, "run", "projects/benchmarks", job, *folders]


def race(bench: Bench) -> None:
    source = orders.folder_of(bench)
    heading("Job", "Weft", "Fastest peer", "Times as fast", "Goal")
    for job, goal in GOALS.items():
        commands = {name: peer("peers", job, name, source, bench.scratch(name)) for name in peers.PEERS[job]}
        timings = in_turn(bench, {**commands, WEFT: in_weft(bench, job, source)})
        for name in timings:
            check(job, source, bench.folder / "scratch" / name)
        row(job, *against_fastest(timings)[1], goal)


def tenfold(bench: Bench) -> None:
    sources = [orders.folder_of(dataclasses.replace(bench, orders=bench.orders * times)) for times in (1, 10)]
    heading("Job", "Usual size", "Ten times the size", "Times as long")
    for job in GOALS:
        budget = ["--memory", f"{BUDGET_MEBIBYTES}MiB"]
        usual, large = (once([*in_weft(bench, job, source), *budget]) for source in sources)
        check(job, sources[1], bench.folder / "scratch" / WEFT)
        row(job, usual, large, f"{large.seconds / usual.seconds:.1f}")


def small(bench: Bench) -> None:
    state: Command = ["--state", bench.scratch("state"), "-p", f"out={bench.scratch(WEFT)}"]
    heading("Command", "Median of 31")
    for words in ("first-steps sales-report", "orders-and-invoices invoices", "benchmarks call-each-row"):
        command = [bench.weft, "run", *f"projects/{words}".split(), *state]
        row(
            f"`weft run projects/{words}`",
            f"{statistics.median(once(command).seconds for _ in range(31)) * 1000:.0f} ms",
        )


def check(job: str, source: Path, out: Path) -> None:
    """Ends the program unless the output holds what the tables hold, and in order where the job asks for one."""
    wanted = {name: pl.scan_parquet(source / f"{name}.parquet") for name in peers.TABLES}
    found = {file.stem: pl.scan_parquet(file) for file in out.glob("*.parquet")}
    in_order = job in ("json-to-parquet", "tables-to-json", "tables-to-xml")
    match job:
        case "csv-report":
            revenue = duckdb.sql(peers.placed(peers.REVENUE, source, out))
            assert revenue is not None
            wanted = {"revenue": revenue.pl().lazy()}
        case "inbox-to-tables":
            files = sum(1 for _ in (source / "inbox").iterdir())
            wanted = {name: table.filter(pl.col("order_id") <= files) for name, table in wanted.items()}
        case "json-to-parquet":
            found = peers.shredded(found["orders"])
        case "tables-to-json":
            found = peers.shredded(pl.scan_ndjson(out / "orders.jsonl"))
        case "tables-to-xml":
            found = peers.tables_of(peers.orders_in(out / "orders.xml"))
    for name, table in wanted.items():
        fields = table.collect_schema()
        keys = fields.names()[:2]
        spelled = [pl.col(field).cast(to if to.is_decimal() else pl.String) for field, to in fields.items()]
        rows = found[name] if in_order else found[name].sort(keys)
        if not rows.select(spelled).collect().equals(table.sort(keys).select(spelled).collect()):
            sys.exit(f"{job} gave wrong {name} in {out}")
