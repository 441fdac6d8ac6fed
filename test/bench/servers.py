"""deltad and PostgreSQL as processes on loopback, and the clients that drive them."""

import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psycopg
from measure import Rows, Run, require


def postgres_program(name: str) -> Path:
    return Path(os.environ["DELTAD_TEST_POSTGRES"]) / name


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def output(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    require(done.returncode == 0, f"{command[0]} failed: {done.stderr[-2000:]}")
    return done.stdout


class Server:
    """Anything that speaks PostgreSQL's protocol."""

    def __init__(self, port: int, database: str) -> None:
        self.address = f"host=127.0.0.1 port={port} dbname={database} user=bench sslmode=disable gssencmode=disable"
        self.connection = self.connect()

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self.address, autocommit=True, prepare_threshold=None)

    def sql(self, statement: str) -> Rows:
        cursor = self.connection.execute(statement.encode())
        return cursor.fetchall() if cursor.description else []

    def psql(self, command: str) -> None:
        output(postgres_program("psql"), "-X", "-v", "ON_ERROR_STOP=1", "-c", command, self.address)

    def pgbench(self, script: str | None, clients: int, *flags: str) -> tuple[int, float]:
        """Runs a prepared script, or else TPC-B, with flags such as -T5. Returns how often it ran, and its rate."""
        options = ["-n", "-Mprepared", f"-c{clients}", *flags, "-f-" if script else "-btpcb-like"]
        report = output(postgres_program("pgbench"), *options, self.address, stdin=script or "")
        found = re.search(r"actually processed: (\d+).*failed transactions: 0 .*tps = ([\d.]+)", report, re.DOTALL)
        if not found:
            raise AssertionError(f"pgbench did not succeed: {report}")
        return int(found[1]), float(found[2])


class Deltad(Server):
    def __init__(self, port: int, pid: int) -> None:
        super().__init__(port, "workspace")
        self.proc = Path(f"/proc/{pid}")

    def location(self, table: str) -> Path:
        return Path(str(self.sql(f"SELECT location FROM (DESCRIBE DETAIL {table})")[0][0]).removeprefix("file:"))

    def megabytes(self, field: str) -> float:
        """Returns VmRSS, the resident memory, or VmHWM, its peak."""
        return int((self.proc / "status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def background_seconds(self) -> float:
        """Waits until the process stops using the processor, and returns how long that took."""
        start = time.perf_counter()
        while True:
            busy_until, ticks = time.perf_counter(), self._ticks()
            time.sleep(0.2)
            if self._ticks() - ticks <= 1:
                return busy_until - start

    def _ticks(self) -> int:
        return sum(map(int, (self.proc / "stat").read_text().rpartition(")")[2].split()[11:13]))


@contextmanager
def deltad(run: Run, *flags: str, variables: Mapping[str, str] | None = None) -> Iterator[Deltad]:
    """Starts deltad with its defaults, on the run's warehouse unless the flags name another."""
    command = [run.deltad, "serve", "--listen", "127.0.0.1:0", "--log-level", "warn", *flags]
    command += ["--allow-location", run.work, "--allow-location", run.cache]
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "AZURE_", "DELTAD_"))}
    environment |= variables or {}
    run.cache.mkdir(parents=True, exist_ok=True)
    with subprocess.Popen(command, cwd=run.work, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline() if process.stdout else "")
            if not found:
                raise AssertionError("deltad did not start")
            server = Deltad(int(found[1]), process.pid)
            with server.connection:
                yield server
        finally:
            process.terminate()


@contextmanager
def postgres() -> Iterator[Server]:
    """Starts an empty PostgreSQL that syncs its commits, with enough buffers and log that a load waits for neither."""
    user = 65534 if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(prefix="deltad-bench-postgres-") as folder:
        if user:
            os.chown(folder, user, user)

        def control(program: str, *arguments: str) -> None:
            command = [postgres_program(program), *arguments, "-D", "data"]
            subprocess.run(command, cwd=folder, user=user, group=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        control("initdb", "--no-sync", "--username=bench", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=on -c shared_buffers=1GB -c max_wal_size=4GB"
        control("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            os.sync()
            server = Server(port, "postgres")
            with server.connection:
                yield server
        finally:
            control("pg_ctl", "stop", "-m", "immediate")
