"""Orders with lines and payments: as shuffled tables, and as documents in JSON and XML."""

from pathlib import Path

import polars as pl

from .timing import Bench

MONEY = pl.Decimal(10, 2)
CITIES = ["Saint-Étienne", "Florianópolis", "大阪", "Zürich", "Denver", "Gent"]
PROLOG = '<?xml version="1.0" encoding="UTF-8"?>\n'
ORDERS_FOR_EACH_FILE_IN_INBOX = 20


class Dice:
    """Each throw is another stream of numbers, one for each row, and the same for the same seed."""

    def __init__(self, seed: int) -> None:
        self.throws = seed << 16

    def below(self, end: int) -> pl.Expr:
        self.throws += 1
        return (pl.int_range(pl.len()).hash(self.throws) % end).cast(pl.Int64)

    def among(self, words: list[str]) -> pl.Expr:
        return pl.lit(pl.Series(words)).gather(self.below(len(words)))

    def money(self, most: int) -> pl.Expr:
        return ((self.below(most * 100) + 1).cast(pl.Decimal(20, 2)) / 100).cast(MONEY)

    def letters(self, least: int, most: int) -> pl.Expr:
        long = pl.concat_str(self.below(1 << 60) for _ in range(most // 16 + 1))
        return long.str.slice(0, least + self.below(most - least + 1))


def make_tables(count: int, dice: Dice) -> dict[str, pl.DataFrame]:
    customers = pl.select(number=pl.int_range(count // 8 + 1)).select(
        customer_ref=pl.format("C/{}", "number"),
        name=pl.format("Maison {}", dice.letters(9, 9)),
        country=dice.among(["BE", "BR", "CH", "FR", "JP", "US"]),
    )
    orders = pl.select(order_id=pl.int_range(1, count + 1)).with_columns(
        customer_ref=pl.format("C/{}", dice.below(customers.height)),
        ordered_on=(dice.below(900) + 19_800).cast(pl.Date),
        status=dice.among(["cancelled", "invoiced", "open", "shipped"]),
        city=dice.among(CITIES),
        postcode=dice.below(100_000).cast(pl.String).str.zfill(5),
        note=pl.when(dice.below(4) == 0).then(pl.format('Leave at "dock {}" & stack < 3 high', dice.below(40))),
    )

    def children(number: str, least: int, most: int) -> pl.DataFrame:
        numbers = pl.int_ranges(1, 1 + least + dice.below(most - least + 1)).alias(number)
        return orders.select("order_id", numbers).explode(number).drop_nulls()

    lines = children("line_no", 1, 7).with_columns(
        sku=pl.format("SKU-{}", dice.below(50_000)),
        description=pl.format("Article {}", dice.letters(8, 27)),
        quantity=dice.below(48) + 1,
        price=dice.money(999),
    )
    payments = children("payment_no", 0, 2).with_columns(
        method=dice.among(["card", "cheque", "transfer"]), amount=dice.money(9_999)
    )
    return {"customers": customers, "orders": orders, "lines": lines, "payments": payments}


def nest(orders: pl.LazyFrame, lines: pl.LazyFrame, payments: pl.LazyFrame) -> pl.LazyFrame:
    """Money becomes a float, because Polars writes a decimal to JSON as a string."""
    documents = orders.select(
        pl.exclude("city", "postcode", "note"), ship_to=pl.struct("city", "postcode"), note="note"
    )
    for name, table, number in [("lines", lines, "line_no"), ("payments", payments, "payment_no")]:
        items = pl.struct(pl.exclude("order_id")).alias(name)
        lists = table.cast({pl.selectors.decimal(): pl.Float64}).sort(number).group_by("order_id").agg(items)
        documents = documents.join(lists, "order_id", how="left").with_columns(pl.col(name).fill_null([]))
    return documents.sort("order_id")


def as_xml(tables: dict[str, pl.DataFrame]) -> pl.Series:
    def element(name: str) -> pl.Expr:
        text = pl.col(name).cast(pl.String).str.replace_many(["&", "<"], ["&amp;", "&lt;"])
        return pl.format(f"<{name}>{{}}</{name}>", text).fill_null("")

    documents = tables["orders"]
    for name in ("line", "payment"):
        table = tables[f"{name}s"]
        _, number, *leaves = table.columns
        whole = pl.format(f'<{name} {number}="{{}}">{{}}</{name}>', number, pl.concat_str(map(element, leaves)))
        documents = documents.join(table.group_by("order_id").agg(whole.str.join().alias(name)), "order_id", how="left")
    parts = [
        pl.format('<order order_id="{}" customer_ref="{}">', "order_id", "customer_ref"),
        *map(element, ["ordered_on", "status"]),
        pl.format("<ship_to>{}{}</ship_to>", element("city"), element("postcode")),
        element("note"),
        pl.col("line", "payment"),
        pl.lit("</order>"),
    ]
    return documents.sort("order_id").select(pl.concat_str(parts, ignore_nulls=True)).to_series()


def folder_of(bench: Bench) -> Path:
    """The folder with every input, which is made once."""
    folder = bench.folder / f"orders-{bench.orders}-{bench.seed}"
    if not folder.exists():
        draft = bench.scratch("orders")
        write_all(draft, make_tables(bench.orders, Dice(bench.seed)), bench.seed)
        draft.rename(folder)
    return folder


def write_all(folder: Path, tables: dict[str, pl.DataFrame], seed: int) -> None:
    for name, table in tables.items():
        shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
        shuffled.write_csv(folder / f"{name}.csv")
        shuffled.write_parquet(folder / f"{name}.parquet", compression="snappy")
    nest(*(tables[name].lazy() for name in ("orders", "lines", "payments"))).sink_ndjson(folder / "orders.jsonl")
    with (folder / "orders.jsonl").open("rb") as lines, (folder / "orders.json").open("wb") as array:
        array.writelines((b"," if number else b"[") + line for number, line in enumerate(lines))
        array.write(b"]")

    elements = as_xml(tables)
    with (folder / "orders.xml").open("w", encoding="utf-8") as document:
        document.write(PROLOG + "<orders>\n")
        document.writelines(element + "\n" for element in elements)
        document.write("</orders>\n")
    (folder / "inbox").mkdir()
    for order_id, element in enumerate(elements[: len(elements) // ORDERS_FOR_EACH_FILE_IN_INBOX], 1):
        (folder / "inbox" / f"order_{order_id}.xml").write_text(PROLOG + element, encoding="utf-8")
