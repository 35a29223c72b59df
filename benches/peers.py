"""The seven jobs in DuckDB, Polars and lxml. As a program, it does one and prints the seconds that it took."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import duckdb
import polars as pl
from lxml import etree

from .orders import MONEY, PROLOG, nest

Work = Callable[[Path, Path], None]
TABLES = ("orders", "lines", "payments")

DOCUMENTS = """
    WITH l AS (SELECT order_id, list_sort(list(struct_pack(line_no, sku, description, quantity, price))) AS lines
               FROM 'IN/lines.parquet' GROUP BY order_id),
         p AS (SELECT order_id, list_sort(list(struct_pack(payment_no, method, amount))) AS payments
               FROM 'IN/payments.parquet' GROUP BY order_id)
    SELECT order_id, customer_ref, ordered_on, status, struct_pack(city, postcode) AS ship_to, note,
           ifnull(lines, []) AS lines, ifnull(payments, []) AS payments
    FROM 'IN/orders.parquet' LEFT JOIN l USING (order_id) LEFT JOIN p USING (order_id) ORDER BY order_id"""

REVENUE = """
    SELECT country, sku, count(*) AS lines, sum(quantity * CAST(price AS DECIMAL(10, 2))) AS revenue
    FROM 'IN/orders.csv' NATURAL JOIN 'IN/customers.csv' NATURAL JOIN 'IN/lines.csv'
    WHERE status != 'cancelled' GROUP BY country, sku"""

SHRED = """
    CREATE TABLE documents AS FROM read_ndjson('IN/orders.jsonl');
    COPY (SELECT order_id, customer_ref, ordered_on, status, unnest(ship_to), note FROM documents)
        TO 'OUT/orders.parquet';
    COPY (SELECT order_id, unnest(lines, max_depth := 2) FROM documents) TO 'OUT/lines.parquet';
    COPY (SELECT order_id, unnest(payments, max_depth := 2) FROM documents) TO 'OUT/payments.parquet'"""

BUILD_XML = f"""
    CREATE MACRO tag(name, value) AS concat('<', name, '>', value, '</', name, '>');
    CREATE MACRO safe(value) AS value.replace('&', '&amp;').replace('<', '&lt;');
    COPY (SELECT concat(
            '<order order_id="', order_id, '" customer_ref="', safe(customer_ref), '">',
            tag('ordered_on', ordered_on), tag('status', safe(status)),
            '<ship_to>', tag('city', safe(ship_to.city)), tag('postcode', safe(ship_to.postcode)), '</ship_to>',
            if(note IS NULL, '', tag('note', safe(note))),
            [concat('<line line_no="', l.line_no, '">', tag('sku', safe(l.sku)),
                    tag('description', safe(l.description)), tag('quantity', l.quantity), tag('price', l.price),
                    '</line>') FOR l IN lines].array_to_string(''),
            [concat('<payment payment_no="', p.payment_no, '">', tag('method', safe(p.method)),
                    tag('amount', p.amount), '</payment>') FOR p IN payments].array_to_string(''),
            '</order>') FROM ({DOCUMENTS}))
    TO 'OUT/orders.xml' (FORMAT csv, HEADER false, QUOTE '', PREFIX '{PROLOG}<orders>\n', SUFFIX '</orders>')"""


def placed(sql: str, source: Path, out: Path) -> str:
    return sql.replace("'IN/", f"'{source}/").replace("'OUT/", f"'{out}/")


def in_duckdb(sql: str) -> Work:
    def work(source: Path, out: Path) -> None:
        duckdb.execute(placed(sql, source, out))

    return work


def save(tables: dict[str, pl.LazyFrame], out: Path) -> None:
    pl.collect_all(
        table.sink_parquet(out / f"{name}.parquet", compression="snappy", lazy=True) for name, table in tables.items()
    )


def convert_in_polars(source: Path, out: Path) -> None:
    save({"orders": pl.read_json(source / "orders.json").lazy()}, out)


def shredded(documents: pl.LazyFrame) -> dict[str, pl.LazyFrame]:
    lists = {name: documents.select("order_id", name).explode(name).drop_nulls().unnest(name) for name in TABLES[1:]}
    return {"orders": documents.drop(lists).unnest("ship_to"), **lists}


def shred_in_polars(source: Path, out: Path) -> None:
    save(shredded(pl.scan_ndjson(source / "orders.jsonl")), out)


def build_in_polars(source: Path, out: Path) -> None:
    nest(*(pl.scan_parquet(source / f"{name}.parquet") for name in TABLES)).sink_ndjson(out / "orders.jsonl")


def report_in_polars(source: Path, out: Path) -> None:
    live = pl.scan_csv(source / "orders.csv").remove(status="cancelled")
    sold = pl.scan_csv(source / "lines.csv", schema_overrides={"price": MONEY}).join(live, "order_id")
    by_product = sold.join(pl.scan_csv(source / "customers.csv"), "customer_ref").group_by("country", "sku")
    save({"revenue": by_product.agg(lines=pl.len(), revenue=pl.col("quantity").mul(pl.col("price")).sum())}, out)


def tables_of(elements: Iterable[etree._Element]) -> dict[str, pl.LazyFrame]:
    """It goes by place where it can, which is lxml's fastest way."""
    rows: dict[object, list[tuple[object, ...]]] = defaultdict(list)
    for order in elements:
        order_id, customer = order.get("order_id"), order.get("customer_ref")
        day, status, address, *others = order
        note = others.pop(0).text if others and others[0].tag == "note" else None
        rows["order"].append((order_id, customer, day.text, status.text, address[0].text, address[1].text, note))
        for item in others:
            rows[item.tag].append((order_id, *item.values(), *[leaf.text for leaf in item]))
    text, whole = pl.String(), pl.Int64()
    address_fields = {"city": text, "postcode": text}
    fields: dict[str, dict[str, pl.DataType]] = {
        "order": {"customer_ref": text, "ordered_on": pl.Date(), "status": text, **address_fields, "note": text},
        "line": {"line_no": whole, "sku": text, "description": text, "quantity": whole, "price": MONEY},
        "payment": {"payment_no": whole, "method": text, "amount": MONEY},
    }
    tables = {}
    for name, own in fields.items():
        types = {"order_id": whole, **own}
        table = pl.LazyFrame(rows[name], dict.fromkeys(types, text), orient="row")
        tables[f"{name}s"] = table.select(
            pl.col(field).str.to_date() if to == pl.Date else pl.col(field).cast(to) for field, to in types.items()
        )
    return tables


def orders_in(document: Path) -> Iterator[etree._Element]:
    for _, order in etree.iterparse(str(document), tag="order"):
        yield order
        order.clear()


def shred_in_lxml(source: Path, out: Path) -> None:
    save(tables_of(orders_in(source / "orders.xml")), out)


def shred_inbox_in_lxml(source: Path, out: Path) -> None:
    save(tables_of(etree.parse(str(file)).getroot() for file in (source / "inbox").iterdir()), out)


PEERS: dict[str, dict[str, Work]] = {
    "json-to-parquet": {
        "DuckDB": in_duckdb("COPY (FROM read_json('IN/orders.json')) TO 'OUT/orders.parquet'"),
        "Polars": convert_in_polars,
    },
    "json-to-tables": {"DuckDB": in_duckdb(SHRED), "Polars": shred_in_polars},
    "xml-to-tables": {"lxml": shred_in_lxml},
    "inbox-to-tables": {"lxml": shred_inbox_in_lxml},
    "tables-to-json": {"DuckDB": in_duckdb(f"COPY ({DOCUMENTS}) TO 'OUT/orders.jsonl'"), "Polars": build_in_polars},
    "tables-to-xml": {"DuckDB": in_duckdb(BUILD_XML)},
    "csv-report": {"DuckDB": in_duckdb(f"COPY ({REVENUE}) TO 'OUT/revenue.parquet'"), "Polars": report_in_polars},
}

if __name__ == "__main__":
    _, job, name, source_folder, out_folder = sys.argv
    started = time.perf_counter()
    PEERS[job][name](Path(source_folder), Path(out_folder))
    print(time.perf_counter() - started)
