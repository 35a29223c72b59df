"""HTTP tasks under wrk, beside the same flow in Node-RED."""

import json
import sys

from . import servers
from .timing import Bench, call, heading, row

ORDER = {"id": 7, "customer": {"name": "Ada", "city": "Gent"}, "lines": [{"sku": "A", "quantity": 2, "price": 9.5}] * 2}
RESHAPED = [{"order": 7, "name": "ADA", "items": 4}]
IN_WEFT = {"order": "id", "name": "upper(customer.name)", "items": "sum(lines.quantity)"}
IN_NODE_RED = """
    const { id, customer, lines } = msg.payload;
    const items = lines.reduce((sum, line) => sum + line.quantity, 0);
    msg.payload = [{ order: id, name: customer.name.toUpperCase(), items }];
    return msg;"""


def reshape(api: servers.Api) -> servers.Load:
    if (found := api.ask("/api/reshape", ORDER)) != RESHAPED:
        sys.exit(f"{api.url} gave {found}")
    api.load("/api/reshape", ORDER, seconds=3)
    return api.load("/api/reshape", ORDER)


def in_node_red(bench: Bench) -> servers.Load:
    folder, port = bench.scratch("node-red"), servers.free_port()
    nodes: list[dict[str, object]] = [
        {"id": "in", "type": "http in", "method": "post", "url": "/api/reshape", "wires": [["work"]]},
        {"id": "work", "type": "function", "func": IN_NODE_RED, "outputs": 1, "wires": [["out"]]},
        {"id": "out", "type": "http response", "wires": []},
    ]
    (folder / "flows.json").write_text(
        json.dumps([{"id": "tab", "type": "tab"}, *({**it, "z": "tab"} for it in nodes)])
    )
    program = bench.servers / "node-red/node_modules/.bin/node-red"
    options = f"--no-telemetry -u . -p {port} -D uiHost=127.0.0.1 flows.json".split()
    with servers.running([program, *options], folder, "Started flows"):
        return reshape(servers.Api(f"http://127.0.0.1:{port}"))


def race(bench: Bench) -> None:
    project = servers.example(bench, "table-api")
    customers = "".join(f"{number},Company {number}\n" for number in range(1, 848))
    (project / "data/tables/Customer.csv").write_text(f"CustomerID,CompanyName\n{customers}")
    call([bench.weft, "run", project, "load"])
    changes = [{"do": "add", "name": name, "value": value} for name, value in IN_WEFT.items()]
    fields = {"changes": [*changes, {"do": "keep", "fields": list(IN_WEFT)}]}
    servers.put_chain(project, "reshape", input={}, fields=fields, output={})
    servers.put_chain(project, "trivial", rows={"fields": [{"name": "n", "value": "1"}]}, output={})
    for name in ("reshape", "trivial"):
        servers.put(project, f"tasks/{name}", pipeline=name, trigger={"type": "http"})

    heading("Task", "Weft", "Node-RED", "Times as fast")
    theirs = in_node_red(bench)
    with servers.weft(bench, project) as api:
        ours = reshape(api)
        row("Reshape a small JSON body", ours, theirs, f"{ours.rate / theirs.rate:.2f}")
        row("Give one constant row", api.load("/api/trivial"), "", "")
        if (found := api.ask("/api/tables/Customer?id=2")) != [{"CustomerID": 2, "CompanyName": "Company 2"}]:
            sys.exit(f"table-api gave {found}")
        row("`Customer?id=2` of table-api", api.load("/api/tables/Customer?id=2"), "", "")
