"""The 22 queries of TPC-H, on the files that deltad wrote."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
from data import TPCH_TABLES, arrow_rows, load_statement, tpch_queries
from deltalake import DeltaTable, QueryBuilder
from measure import Figure, Rows, Run, agree, timed
from servers import Deltad, deltad

Engine = Callable[[str], Rows]

WORK = "TPC-H SF1, 22 queries, warm"


def load(run: Run, server: Deltad) -> dict[str, Path]:
    for table in TPCH_TABLES:
        server.sql(load_statement(run, table))
    return {table: server.location(table) for table in TPCH_TABLES}


def race(run: Run, server: Deltad, peer: Engine, repeat: int) -> tuple[float, float]:
    """Returns each side's sum of medians. They take turns, after a first run that warms them and is compared."""
    total_ours = total_theirs = 0.0
    for number, query in tpch_queries().items():
        agree(f"query {number}", server.sql(query), peer(query), tolerance=1e-4)
        turns = [(timed(partial(server.sql, query)), timed(partial(peer, query))) for _ in range(repeat)]
        ours, theirs = (statistics.median(times) for times in zip(*turns, strict=True))
        if run.verbose:
            print(f"query {number:2}: {ours * 1000:6.0f} ms, peer {theirs * 1000:6.0f} ms", file=sys.stderr)
        total_ours, total_theirs = total_ours + ours, total_theirs + theirs
    return total_ours, total_theirs


def open_duckdb(run: Run, tables: dict[str, Path]) -> duckdb.DuckDBPyConnection:
    duck = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(run.work / "spill")})
    duck.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    for table, location in tables.items():
        duck.read_parquet(DeltaTable(location).file_uris()).create_view(table)
    return duck


def against_duckdb(run: Run) -> Iterator[Figure]:
    with deltad(run) as server, open_duckdb(run, load(run, server)) as duck:
        ours, theirs = race(run, server, lambda query: duck.execute(query).fetchall(), run.repeat)
    yield Figure(WORK, "s", ours, "DuckDB in process", theirs, at_most=1.15)


def against_deltars(run: Run) -> Iterator[Figure]:
    with deltad(run) as server:
        peer = QueryBuilder()
        for table, location in load(run, server).items():
            peer.register(table, DeltaTable(location))
        ours, theirs = race(run, server, lambda query: arrow_rows(pa.table(peer.execute(query).read_all())), 1)
    yield Figure(WORK, "s", ours, "delta-rs", theirs)


def against_spark(run: Run) -> Iterator[Figure]:
    script = Path(__file__).resolve().with_name("spark_peer.py")
    command = [os.environ["DELTAD_BENCH_SPARK"], script, os.environ["DELTAD_TEST_JARS"]]
    pipe = subprocess.PIPE
    with deltad(run) as server, subprocess.Popen(command, cwd=run.work, stdin=pipe, stdout=pipe, text=True) as spark:

        def ask(query: str) -> Rows:
            assert spark.stdout
            print(json.dumps(query), file=spark.stdin, flush=True)
            return json.loads(spark.stdout.readline())

        for table, location in load(run, server).items():
            ask(f"CREATE TEMPORARY VIEW {table} AS SELECT * FROM delta.`{location}`")
        ours, theirs = race(run, server, ask, 1)
    yield Figure(WORK, "s", ours, "Spark", theirs)
