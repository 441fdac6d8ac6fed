"""Reads and commits on a table of 100,000 files."""

import os
import random
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from data import ROWS_PER_FILE, deltars_query, linked_copy, small_files
from deltalake import DeltaTable
from measure import Figure, Rows, Run, agree, require, timed
from servers import deltad

FILES = 100_000
# The checkpoints of a large table are up to 1,000 commits apart, which a slow disk does not reach in a set time.
COMMITS = 2_000


def point_query(run: Run) -> Iterator[Figure]:
    count = run.scaled(FILES)
    location, keys = small_files(run, count), random.Random(1)

    def look_up(engine: Callable[[str], Rows], table: str) -> float:
        key = keys.randrange(count * ROWS_PER_FILE)
        return timed(lambda: agree("amount", engine(f"SELECT amount FROM {table} WHERE id = {key}"), [[7 * key]]))

    name, cold = f"delta.`{location}`", []
    for _ in range(run.repeat):
        with deltad(run) as server:
            cold.append(look_up(server.sql, name))
    theirs = run.median(lambda: look_up(lambda query: deltars_query(DeltaTable(location), query), "t"))
    yield Figure("Point query on 100,000 files, cold", "s", statistics.median(cold), "delta-rs", theirs, at_least=1.5)

    with deltad(run) as server:
        sides = (server.sql, name), (partial(deltars_query, DeltaTable(location)), "t")
        ours, theirs = (statistics.median(look_up(*side) for _ in range(5 * run.repeat)) for side in sides)
    yield Figure("The same, warm", "s", ours, "delta-rs", theirs, at_least=10)


def commit(run: Run) -> Iterator[Figure]:
    ours, theirs = (_commit_seconds(run, files) for files in (run.scaled(FILES), 0))
    yield Figure("Commit to 100,000 files, with checkpoints", "s", ours, "an empty table", theirs, at_most=2)


def _commit_seconds(run: Run, files: int) -> float:
    """Returns the mean time of a commit, with its share of the work that goes on after the last one."""
    location: Path = run.work / f"files-{files}"
    linked_copy(small_files(run, files), location)
    os.sync()
    with deltad(run) as server:
        server.sql(f"CREATE TABLE t{files} LOCATION '{location}'")
        server.sql(f"INSERT INTO t{files} VALUES (-2, 0)")
        server.background_seconds()
        count, rate = server.pgbench(f"INSERT INTO t{files} VALUES (-1, 0);", 1, f"-t{COMMITS}")
        seconds = count / rate + server.background_seconds()
        agree("inserted rows", server.sql(f"SELECT count(amount) FROM t{files} WHERE id = -1"), [[count]])
    require(len(list(location.glob("_delta_log/*.checkpoint*"))) > 1, "no checkpoint was written")
    return seconds / count
