"""A million rows from CSV into each database and back out, and into PostgreSQL beside psql's COPY."""

import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from pymongo import MongoClient

from . import orders, servers
from .timing import Bench, Command, call, heading, once, row

ROWS = 1_000_000
COLUMNS = "order_id bigint, line_no bigint, sku text, description text, quantity bigint, price numeric(10, 2)"


@contextmanager
def mariadb(bench: Bench) -> Iterator[object]:
    folder, port = bench.scratch("mariadb"), servers.free_port()
    data = ["--no-defaults", f"--datadir={folder}/data"]
    call(["mariadb-install-db", *data, "--force"])
    options = f"--user=root --skip-grant-tables --bind-address=127.0.0.1 --port={port} --socket={folder}/socket"
    with servers.running(["/usr/sbin/mariadbd", *data, *options.split()], folder, "ready for connections"):
        yield {"system": "mysql", "host": "127.0.0.1", "port": port, "database": "test", "user": "weft"}


@contextmanager
def mongodb(bench: Bench) -> Iterator[object]:
    folder, port = bench.scratch("mongodb"), servers.free_port()
    options = f"--dbpath . --bind_ip 127.0.0.1 --port {port} --nounixsocket --replSet rs0".split()
    with servers.running([bench.servers / "mongodb/bin/mongod", *options], folder, "Waiting for connections"):
        client: MongoClient[dict[str, object]] = MongoClient("127.0.0.1", port, directConnection=True)
        client.admin.command("replSetInitiate")
        client.close()
        yield {"system": "mongodb", "url": f"mongodb://127.0.0.1:{port}", "database": "weft"}


def both_ways(bench: Bench, project: Path, system: str, connection: object) -> None:
    servers.put(project, "accounts/db", connection=connection)
    load, read = (once([bench.weft, "run", project, name]) for name in ("load", "read"))
    given = pl.read_csv(project / "lines.csv", infer_schema=False)
    found = pl.read_csv(project / "back.csv", infer_schema=False).select(given.columns)
    if not found.sort(pl.all()).equals(given.sort(pl.all())):
        sys.exit(f"{system} gave other rows back")
    row(system, *(f"{given.height / it.seconds:,.0f} rows a second, {it.mebibytes} MiB" for it in (load, read)))


def race(bench: Bench) -> None:
    project = bench.scratch("databases")
    pl.scan_parquet(orders.folder_of(bench) / "lines.parquet").head(ROWS).sink_csv(project / "lines.csv")
    table = {"account": "db", "table": "lines"}
    servers.put(project, "weft", name="Databases")
    servers.put_chain(project, "load", read_file={"path": "lines.csv"}, write_table={**table, "create": True})
    servers.put_chain(project, "read", read_table=table, write_file={"path": "back.csv"})

    heading("Database", "From CSV", "To CSV")
    both_ways(bench, project, "SQLite", {"system": "sqlite", "file": "db.sqlite"})
    with mariadb(bench) as connection:
        both_ways(bench, project, "MariaDB", connection)
    with mongodb(bench) as connection:
        both_ways(bench, project, "MongoDB", connection)
    with servers.postgres() as server:
        place = {"host": "127.0.0.1", "port": server.port, "database": "postgres", "user": "weft"}
        both_ways(bench, project, "PostgreSQL", {"system": "postgres", **place})
        copy = server.command("psql", "-c", f"\\copy lines FROM '{project}/lines.csv' CSV HEADER")
        anew = server.command("psql", "-c", f"DROP TABLE lines; CREATE TABLE lines ({COLUMNS})", "-c", "CHECKPOINT")
        seconds: list[float] = []
        commands: list[Command] = [[bench.weft, "run", project, "load"], copy]
        for command in commands * bench.runs:
            call(anew)
            seconds.append(once(command).seconds)
        ours, theirs = statistics.median(seconds[::2]), statistics.median(seconds[1::2])
        heading("Weft into PostgreSQL", "psql's COPY", "Times as long")
        row(f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}")
