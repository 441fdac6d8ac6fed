"""Rates of small statements."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from measure import Figure, Run, agree, require
from s3 import BUCKET, Proxy, distant_s3
from servers import Server, deltad, postgres

COLUMNS = "(id BIGINT GENERATED ALWAYS AS IDENTITY, client INT NOT NULL, amount INT CHECK (amount > 0), note TEXT)"
INSERT = "\\set n random(1, 1000)\nINSERT INTO {} (client, amount, note) VALUES (:client_id, :n, 'paid by card');"


def insert_rate(server: Server, table: str, clients: int, *flags: str) -> float:
    """Fills a new table, and requires a row with an id of its own for each acknowledged INSERT."""
    server.sql(f"CREATE TABLE {table} {COLUMNS}")
    count, rate = server.pgbench(INSERT.format(table), clients, *flags)
    agree("inserted rows", server.sql(f"SELECT count(amount), count(DISTINCT id) FROM {table}"), [[count, count]])
    return rate


def many_clients(run: Run) -> Iterator[Figure]:
    work = "One-row INSERTs, 64 clients"
    with deltad(run) as server:
        ours = insert_rate(server, "events", 64, f"-T{run.seconds}")
    with postgres() as peer:
        theirs = insert_rate(peer, "events", 64, f"-T{run.seconds}")
    yield Figure(work, "/s", ours, "PostgreSQL", theirs, at_least=0.4)
    yield Figure(work, "/s", ours, "delta-rs", _deltars_rate(run), at_least=25)


def one_client(run: Run) -> Iterator[Figure]:
    with deltad(run) as server:
        ours = insert_rate(server, "events", 1, f"-T{run.seconds}")
    yield Figure("One-row INSERTs, one client", "/s", ours, "bare file writes", _file_rate(run), at_least=0.6)


def on_s3(run: Run) -> Iterator[Figure]:
    flags = ["--warehouse", f"{BUCKET}/warehouse", "--scratch", "scratch"]
    with distant_s3(run) as s3:
        with deltad(run, *flags, variables=s3.variables()) as server:
            insert_rate(server, "one", 1, "-t2")
            before = s3.requests
            count, one = server.pgbench(INSERT.format("one"), 1, f"-T{2 * run.seconds}")
            requests = (s3.requests - before) / count
            # A thread of pgbench prepares for its clients one after another, which here would take much of the time.
            many = insert_rate(server, "many", 64, f"-T{2 * run.seconds}", "-j64")
        # A server that has written nothing polls no lease, which would pass for round trips of the query.
        with deltad(run, *flags, variables=s3.variables()) as server:
            trips = statistics.median(_select_round_trips(server, s3, count + 2) for _ in range(5 * run.repeat))
    yield Figure("One-row INSERTs, one client, S3 at 30 ms", "/s", one, "the target", 8, at_least=1)
    yield Figure("Requests for each of them", "requests", requests, "the bound", 6, at_most=1)
    yield Figure("One-row INSERTs, 64 clients, S3 at 30 ms", "/s", many, "one client", one, at_least=25)
    yield Figure("Round trips of a warm SELECT on S3", "in a row", trips, "the bound", 1, at_most=1)


def _select_round_trips(server: Server, s3: Proxy, rows: int) -> int:
    before = s3.round_trips
    agree("inserted rows", server.sql("SELECT count(amount), count(DISTINCT id) FROM one"), [[rows, rows]])
    return s3.round_trips - before


def select_one(run: Run) -> Iterator[Figure]:
    with deltad(run) as server, postgres() as peer:
        agree("SELECT 1", server.sql("SELECT 1"), peer.sql("SELECT 1"))
        ours, theirs = (side.pgbench("SELECT 1;", 1, f"-T{run.seconds}")[1] for side in (server, peer))
    yield Figure("`SELECT 1`, prepared", "/s", ours, "PostgreSQL", theirs, at_least=1 / 3)


def _loop(run: Run, step: Callable[[int], object]) -> tuple[int, float]:
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < run.seconds:
        step(count)
        count += 1
    return count, count / elapsed


def _deltars_rate(run: Run) -> float:
    def row(n: int) -> pa.Table:
        return pa.table({"id": [n], "client": [0], "amount": [n % 1000 + 1], "note": ["paid by card"]})

    table = DeltaTable.create(run.work / "deltars", row(0).schema)
    table.alter.add_constraint({"positive": "amount > 0"})
    count, rate = _loop(run, lambda n: write_deltalake(table, row(n), mode="append"))
    require(len(DeltaTable(run.work / "deltars").file_uris()) == count, "delta-rs lost an append")
    return rate


def _file_rate(run: Run) -> float:
    """A durable commit writes a data file and a log file: each is filled, synced, linked, and its folder synced."""
    table = run.work / "bare"
    (table / "log").mkdir(parents=True)

    def publish(temporary: Path, name: Path, size: int) -> None:
        with temporary.open("xb", buffering=0) as file:
            file.write(bytes(size))
            os.fsync(file.fileno())
        os.link(temporary, name)
        temporary.unlink()
        folder = os.open(name.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

    def commit(n: int) -> None:
        publish(run.work / "staged", table / f"{n}.parquet", 800)
        publish(table / "log" / ".staged", table / "log" / f"{n}.json", 1000)

    return _loop(run, commit)[1]
