"""Materialized views and streaming tables."""

import json
import os
from collections.abc import Iterator
from functools import partial

import duckdb
from measure import Figure, Run, agree, require, timed
from servers import Deltad, deltad, postgres

SUMMARY = """SELECT c.region, s.day, count(*) AS sales, sum(s.amount) AS revenue, avg(s.quantity) AS quantity
    FROM sales s JOIN customers c ON c.id = s.customer GROUP BY c.region, s.day"""
CUSTOMERS = 200_000
SALES = f"""SELECT g AS id, g * 7919 % {CUSTOMERS} AS customer, DATE '2025-01-01' + (g / 60000)::int AS day,
    (g % 9)::int AS quantity, (g * 31 % 100000 * 0.01)::decimal(12, 2) AS amount FROM {{rows}}"""
TOTALS = "SELECT count(*), sum(sales), sum(revenue) FROM {}"


def _sales(first: int, last: int) -> str:
    return SALES.format(rows=f"generate_series({first}::bigint, {last}) t(g)")


def refresh(run: Run) -> Iterator[Figure]:
    rows, more = run.scaled(20_000_000), run.scaled(20_000)
    with (
        deltad(run) as server,
        postgres() as peer,
        duckdb.connect(config={"autoinstall_known_extensions": False}) as duck,
    ):
        for side in server, peer:
            side.sql(
                "CREATE TABLE customers AS SELECT g::bigint AS id, 'region ' || g % 25 AS region "
                f"FROM generate_series(0, {CUSTOMERS - 1}) g"
            )
            side.sql(f"CREATE TABLE sales AS {_sales(1, rows)}")
            side.sql(f"CREATE MATERIALIZED VIEW summary AS {SUMMARY}")

        def append() -> None:
            nonlocal rows
            for side in server, peer:
                side.sql(f"INSERT INTO sales {_sales(rows + 1, rows + more)}")
            rows += more

        statement = "REFRESH MATERIALIZED VIEW summary"
        peer.sql("VACUUM (FREEZE, ANALYZE) sales, customers")
        peer.sql("CHECKPOINT")
        append()
        server.sql(statement)
        ours = run.median(partial(server.sql, statement), before=append)
        technique = server.sql("SELECT operationParameters['technique'] FROM (DESCRIBE HISTORY summary LIMIT 1)")
        require(technique == [("incremental",)], "the refresh was not incremental")
        postgresql = timed(partial(peer.sql, statement))
        agree("summary", server.sql(TOTALS.format("summary")), peer.sql(TOTALS.format("summary")))
        anew = run.median(partial(server.sql, f"{statement} FULL"))
        for table in "sales", "customers":
            duck.execute(f"CREATE VIEW {table} AS FROM read_parquet('{server.location(table)}/*.parquet')")
        query = run.median(lambda: duck.execute(SUMMARY).fetchall())
    work = "REFRESH of a grouped join of 20M rows after 0.1% more"
    yield Figure(work, "s", ours, "its full refresh", anew, at_least=20)
    yield Figure(work, "s", ours, "PostgreSQL's REFRESH", postgresql)
    yield Figure(work, "s", ours, "DuckDB's query", query)


def arrival(run: Run) -> Iterator[Figure]:
    """One file lands among many that were taken before, and goes through a raw, a cleaned and a summary table."""
    folder = run.work / "landing"
    folder.mkdir()
    files = 0

    def land(lines: int = 1000) -> None:
        nonlocal files
        files += 1
        events = (json.dumps({"id": files * 1000 + n, "kind": f"k{n % 10}", "amount": n}) for n in range(lines))
        (folder / f"{files}.json").write_text("\n".join(events))

    def follow(server: Deltad) -> None:
        for table in "raw", "cleaned", "summary":
            server.sql(f"REFRESH TABLE {table}")

    for _ in range(run.scaled(100_000)):
        land(1)
    with deltad(run) as server:
        server.sql(f"CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('{folder}', format => 'json')")
        server.sql(
            "CREATE STREAMING TABLE cleaned (CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW) "
            "AS SELECT id, kind, amount FROM STREAM(raw)"
        )
        server.sql(
            "CREATE MATERIALIZED VIEW summary AS "
            "SELECT kind, count(*) AS events, sum(amount) AS amount FROM cleaned GROUP BY kind"
        )
        before = server.sql("SELECT sum(events) FROM summary")[0][0]
        seconds = run.median(partial(follow, server), before=land)
        agree("events", server.sql("SELECT sum(events) FROM summary"), [(before + 1000 * run.repeat,)])
        idle = run.median(partial(server.sql, "REFRESH TABLE raw"))
        listing = run.median(lambda: sum(entry.stat().st_size for entry in os.scandir(folder)))
    yield Figure("A file among 100,000 old ones reaches the summary", "s", seconds, "the limit", 5, at_least=1)
    yield Figure("Finding no new file among 100,000", "s", idle, "one listing", listing)
