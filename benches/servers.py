"""Servers on loopback, each for the length of a `with`, and the load that wrk puts on them."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .timing import CHECKOUT, Bench, Command, call

CLIENTS = 32
SECONDS = 10


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: Command, folder: Path, ready: str) -> Iterator[None]:
    log = folder / "log"
    with log.open("w") as out, subprocess.Popen(command, cwd=folder, stdout=out, stderr=out) as process:
        try:
            while ready not in log.read_text():
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


@dataclass(frozen=True)
class Load:
    rate: float
    p99: str

    def __str__(self) -> str:
        return f"{self.rate:,.0f} a second, p99 {self.p99}"


@dataclass(frozen=True)
class Api:
    url: str
    token: str = ""

    def ask(self, path: str, body: object = None) -> object:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers)) as reply:
            return json.load(reply)

    def load(self, path: str, body: object = None, seconds: int = SECONDS) -> Load:
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
            if body is not None:
                print(f"wrk.method = 'POST'; wrk.body = [==[{json.dumps(body)}]==]", file=script, flush=True)
            headers = ["-H", f"Authorization: Bearer {self.token}", "-H", "Content-Type: application/json"]
            options = ["-t1", f"-c{CLIENTS}", f"-d{seconds}", "--latency", "-s", script.name]
            said = call(["wrk", *options, *headers, self.url + path]).stdout
        if "Non-2xx" in said or "Socket errors" in said:
            sys.exit(f"calls to {path} failed:\n{said}")
        return Load(float(re.findall(r"Requests/sec:\s+(\S+)", said)[0]), re.findall(r" 99%\s+(\S+)", said)[0])


def example(bench: Bench, name: str) -> Path:
    ignored = shutil.ignore_patterns(".weft", "out")
    return shutil.copytree(CHECKOUT / "projects" / name, bench.scratch(name) / "project", ignore=ignored)


def put(project: Path, asset: str, **keys: object) -> None:
    file = project / f"{asset}.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"version": 1, **keys}))


def put_chain(project: Path, name: str, **steps: object) -> None:
    """A pipeline whose steps follow each other. Each is named by its kind."""
    wires = [{"from": first, "to": second} for first, second in zip(steps, list(steps)[1:], strict=False)]
    put(
        project,
        f"pipelines/{name}",
        steps={kind: {"kind": kind, "settings": steps[kind]} for kind in steps},
        wires=wires,
    )


@contextmanager
def weft(bench: Bench, project: Path) -> Iterator[Api]:
    port, token = free_port(), call([bench.weft, "token", "create", project, "bench"]).stdout.strip()
    with running([bench.weft, "serve", project, "--listen", f"127.0.0.1:{port}"], project.parent, "Serving"):
        yield Api(f"http://127.0.0.1:{port}", token)


@dataclass(frozen=True)
class Postgres:
    programs: Path
    port: int

    def command(self, program: str, *arguments: str | Path) -> Command:
        return [self.programs / program, *arguments, f"host=127.0.0.1 port={self.port} user=weft dbname=postgres"]


@contextmanager
def postgres() -> Iterator[Postgres]:
    """With its default settings, so it syncs each commit. It refuses to run as root."""
    server = Postgres(max(Path("/usr/lib/postgresql").glob("*/bin")), free_port())
    with tempfile.TemporaryDirectory() as folder:
        user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.getuid() == 0 else []
        if user:
            os.chown(folder, 65534, 65534)
        call([*user, server.programs / "initdb", "-D", f"{folder}/data", "-U", "weft", "-E", "UTF8", "--locale=C"])
        options = f"-D data -h 127.0.0.1 -p {server.port} -c unix_socket_directories=".split()
        with running([*user, server.programs / "postgres", *options], Path(folder), "ready to accept"):
            yield server
