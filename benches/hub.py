"""Durable one-row publishes beside PostgreSQL's one-row commits, in an empty hub and in a full one."""

import re
import sys

from . import servers
from .timing import Bench, call, heading, row

API = "/dih-pub-repo-service/api/v1"
BODY = {"customer_info": [{"Index": "1", "Job Title": "Buyer"}]}
STORED = 1_000_000


def in_postgres(bench: Bench) -> float:
    script = bench.scratch("pgbench") / "insert.sql"
    script.write_text("INSERT INTO events (body) VALUES ('1, Buyer')")
    with servers.postgres() as server:
        call(server.command("psql", "-c", "CREATE TABLE events (id bigserial PRIMARY KEY, body text)"))
        options = f"-n -M prepared -c {servers.CLIENTS} -T {servers.SECONDS}".split()
        return float(re.findall(r"tps = (\S+)", call(server.command("pgbench", *options, "-f", script)).stdout)[0])


def count(api: servers.Api, *path: str) -> int:
    found = api.ask("/hub")
    for key in path:
        found = found[key] if isinstance(found, dict) else None
    return found if isinstance(found, int) else sys.exit(f"the overview has no {path}")


def race(bench: Bench) -> None:
    project, theirs = servers.example(bench, "hub"), in_postgres(bench)
    (project / "subscriptions/warehouse.json").unlink()
    for folder in ("pipelines", "tests"):
        (project / folder / "keep-customers.json").unlink()
    heading("Stored events", "Publishes", "Consumes", f"Publishes, against pgbench's {theirs:,.0f}")
    with servers.weft(bench, project) as api:
        for stored in (0, STORED):
            while count(api, "topics", "customers", "events") < stored:
                api.load(f"{API}/publications/crm/data", BODY)
            published = api.load(f"{API}/publications/crm/data", BODY)
            consumed = api.load(f"{API}/subscriptions/billing/data", {"aggregated": False}, servers.SECONDS // 3)
            if count(api, "subscriptions", "billing", "delayed") == 0:
                sys.exit("some consumes found nothing waiting")
            row(f"{stored:,}", published, consumed, f"{published.rate / theirs:.2f}")
