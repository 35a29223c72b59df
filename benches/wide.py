"""Files of many shapes through `convert` and `sql`, beside DuckDB. As a program, it does DuckDB's part of one."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

from . import orders
from .timing import WEFT, Bench, Command, against_fastest, heading, in_turn, peer, row

WORDS = "concat_ws(' ', md5(i::TEXT), 'a \"quoted\" wörd,', md5((-i)::TEXT))"
DEEP = "{'id': i, 'next': " * 12 + "i * 7" + "}" * 12
SPARSE = "json_object('id', i, 'key_' || chr((97 + i % 26)::INT) || chr((97 + i % 7)::INT), i)"

# Each file, and the query and options that make it. ROWS is the number of orders.
FILES = {
    "wide.csv": ("SELECT " + ", ".join(f"hash(i, {n}) % 9999 AS c{n}" for n in range(500)) + " FROM ROWS/20", ""),
    "deep.jsonl": (f"SELECT i, {DEEP} AS chain FROM ROWS/2", ""),
    "sparse.jsonl": (f"SELECT {SPARSE} FROM ROWS/1", "(FORMAT csv, HEADER false, QUOTE '')"),
    "prose.jsonl": (f"SELECT i, repeat({WORDS}, 25) AS body FROM ROWS/8", ""),
    "prose.csv": (f"SELECT i, repeat({WORDS}, 25) AS body FROM ROWS/8", ""),
    "floats.csv": ("SELECT i, sin(i) AS x, exp(i % 40) AS y, to_timestamp(i * 977)::TIMESTAMP AS seen FROM ROWS/1", ""),
    "packed.jsonl.gz": ("FROM 'IN/lines.parquet'", "(FORMAT json)"),
    "packed.csv.zst": ("FROM 'IN/lines.parquet'", ""),
    "one_record.json": ("SELECT list({'n': i, 'hex': md5(i::TEXT)}) AS items FROM ROWS/1", ""),
    "tiny": ("SELECT i // 2 AS part, i, md5(i::TEXT) AS hex FROM ROWS/40", "(FORMAT json, PARTITION_BY part)"),
}


@dataclass(frozen=True)
class Case:
    what: str
    files: str
    """A file or mask for `convert`, or the files of the query."""
    out: str = "out.parquet"
    query: str = ""
    in_duckdb: str = ""
    """Where DuckDB needs other words."""


REVENUE = "SELECT sku, sum(quantity * price) AS revenue FROM {} GROUP BY sku"
CASES = [
    Case("CSV to Parquet", "lines.csv"),
    Case("CSV of 500 columns", "wide.csv"),
    Case("CSV of long, quoted text", "prose.csv"),
    Case("CSV of floats and timestamps", "floats.csv"),
    Case("CSV in zstd", "packed.csv.zst"),
    Case("JSON, 12 levels deep", "deep.jsonl"),
    Case("JSON, 2 of 183 keys in each record", "sparse.jsonl", in_duckdb="FROM read_json('IN/sparse.jsonl', "
         "map_inference_threshold = -1, field_appearance_threshold = 0)"),
    Case("JSON of long text", "prose.jsonl"),
    Case("JSON in gzip", "packed.jsonl.gz"),
    Case("JSON, one large record", "one_record.json", in_duckdb="SELECT unnest(items, max_depth := 2) "
         "FROM read_json('IN/one_record.json', maximum_object_size = 1000000000)"),
    Case("JSON, many tiny files", "tiny/*/*.json",
         in_duckdb="FROM read_json('IN/tiny/*/*.json', hive_partitioning = false)"),
    Case("Parquet to CSV", "lines.parquet", "out.csv"),
    Case("Parquet to JSON Lines", "lines.parquet", "out.jsonl"),
    Case("Parquet to gzipped CSV", "orders.parquet", "out.csv.gz"),
    Case("Filter of Parquet", "lines.parquet", query="SELECT order_id, price FROM lines WHERE quantity > 40"),
    Case("Group of Parquet", "lines.parquet", query=REVENUE.format("lines")),
    Case("Group of a nested list", "orders.jsonl", query=REVENUE.format("orders_lines"), in_duckdb=REVENUE.format(
        "(SELECT sku, quantity, price::DECIMAL(10, 2) AS price "
        "FROM (SELECT unnest(lines, max_depth := 2) FROM 'IN/orders.jsonl'))")),
    Case("Sort of Parquet", "lines.parquet", query="SELECT * FROM lines ORDER BY description"),
    Case("Distinct of Parquet", "lines.parquet", query="SELECT DISTINCT sku, quantity FROM lines"),
    Case("Window over Parquet", "lines.parquet",
         query="SELECT sku, rank() OVER (PARTITION BY sku ORDER BY price) AS place FROM lines"),
    Case("Join of Parquet", "lines.parquet orders.parquet",
         query="SELECT sku, status FROM lines JOIN orders USING (order_id)"),
]  # fmt: skip


def folder_of(bench: Bench) -> Path:
    folder = orders.folder_of(bench)
    for name, (query, options) in FILES.items():
        if not (folder / name).exists():
            source, _, share = query.replace("'IN/", f"'{folder}/").partition("ROWS/")
            rows = f"range({bench.orders // int(share)}) t(i)" if share else ""
            draft = bench.scratch("wide") / name
            duckdb.execute(f"COPY ({source}{rows}) TO '{draft}' {options}")
            draft.rename(folder / name)
    return folder


def race(bench: Bench) -> None:
    folder = folder_of(bench)
    results = []
    for number, case in enumerate(CASES):
        ours, theirs = (bench.scratch(name) / case.out for name in (WEFT, "DuckDB"))
        files = [folder / file for file in case.files.split()]
        in_weft: Command = ["sql", case.query, *files, "-o", ours] if case.query else ["convert", *files, ours]
        commands = {"DuckDB": peer("wide", str(number), folder, theirs), WEFT: [bench.weft, *in_weft]}
        ratio, cells = against_fastest(in_turn(bench, commands))
        if digest(ours) != digest(theirs):
            sys.exit(f"{case.what}: {ours} and {theirs} differ")
        results.append((ratio, case.what, cells))
    heading("Work", "Weft", "Peer", "Times as fast")
    for _, what, cells in sorted(results):
        row(what, *cells)


def digest(file: Path) -> object:
    """The same for the same rows in any order. Numbers count as floats, since that is how DuckDB reads them."""
    rows = duckdb.sql(f"FROM '{file}'")
    assert rows is not None
    values = [
        f'"{name}"::TEXT::DOUBLE' if kind.id in ("decimal", "double") else f'"{name}"::TEXT'
        for name, kind in sorted(zip(rows.columns, rows.types, strict=True), key=lambda field: field[0])
    ]
    return rows.aggregate(f"count(*), sum(hash({', '.join(values)}))").fetchall()


def do_in_duckdb(case: Case, folder: Path, out: Path) -> None:
    query = case.in_duckdb or case.query or f"FROM 'IN/{case.files}'"
    if case.query and not case.in_duckdb:
        query = "WITH " + ", ".join(f"{Path(file).stem} AS (FROM 'IN/{file}')" for file in case.files.split()) + query
    duckdb.execute(f"COPY ({query}) TO '{out}'".replace("'IN/", f"'{folder}/"))


if __name__ == "__main__":
    started = time.perf_counter()
    do_in_duckdb(CASES[int(sys.argv[1])], Path(sys.argv[2]), Path(sys.argv[3]))
    print(time.perf_counter() - started)
