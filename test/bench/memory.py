"""The size of the process, idle and on data that is larger than its memory limit."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from measure import Figure, Run, agree, require
from servers import Deltad, deltad, postgres_program
from tpch import load, open_duckdb, race


def idle(run: Run) -> Iterator[Figure]:
    with deltad(run) as server, ExitStack() as connections:
        server.sql("CREATE TABLE t AS SELECT 1 AS n")
        for _ in range(200):
            connection = connections.enter_context(server.connect())
            agree("the table", connection.execute("SELECT n FROM t").fetchall(), [[1]])
        server.background_seconds()
        resident = server.megabytes("VmRSS")
    yield Figure("Memory, idle with 200 connections", "MB", resident, "the bound", 200, at_most=1)


def large_scale(run: Run) -> Iterator[Figure]:
    (small, _), (large, peak) = (_limited(run, factor) for factor in (1, 10))
    yield Figure("TPC-H SF10, `--memory-limit 2GB`", "s", large, "SF1", small, at_most=12)
    yield Figure("Peak memory to load, query and stream out SF10", "MB", peak, "the bound", 3000, at_most=1)


def _limited(run: Run, factor: int) -> tuple[float, float]:
    """Returns the time of the queries, and the peak memory."""
    run = replace(run, scale=run.scale * factor)
    with deltad(run, "--memory-limit", "2GB", "--warehouse", f"warehouse-{factor}") as server:
        with open_duckdb(run, load(run, server)) as duck:
            seconds, _ = race(run, server, lambda query: duck.execute(query).fetchall(), 1)
            agree("rows streamed", [[_stream(server)]], duck.execute("SELECT count(*) FROM lineitem").fetchall())
        return seconds, server.megabytes("VmHWM")


def _stream(server: Deltad) -> int:
    command = [postgres_program("psql"), "-Xq", "-c", "COPY lineitem TO STDOUT", server.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as psql:
        lines = int(subprocess.check_output(["wc", "-l"], stdin=psql.stdout))
    require(psql.returncode == 0, "COPY failed")
    return lines
