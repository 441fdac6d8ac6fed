"""Large writes, against delta-rs."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from data import deltars_query, linked_copy, load_statement, small_files, tpch_file
from deltalake import DeltaTable, write_deltalake
from measure import Figure, Run, agree, require
from servers import Deltad, deltad

LINEITEM_SUMS = "SELECT count(l_orderkey), sum(l_extendedprice), max(l_shipdate), sum(length(l_comment)) FROM {}"
ORDERS_SUMS = "SELECT count(o_orderkey), sum(o_orderkey), sum(o_totalprice), sum(length(o_comment)) FROM {}"


def create_table_as(run: Run) -> Iterator[Figure]:
    source, location = tpch_file(run, "lineitem"), run.work / "deltars"
    with deltad(run) as server:
        statement = load_statement(run, "lineitem")
        ours = run.median(lambda: server.sql(statement), before=lambda: server.sql("DROP TABLE IF EXISTS lineitem"))
        theirs = run.median(
            lambda: write_deltalake(location, ds.dataset(source).scanner().to_reader()),
            before=lambda: shutil.rmtree(location, ignore_errors=True),
        )
        _agree(server, "lineitem", location, LINEITEM_SUMS)
    yield Figure("CREATE TABLE AS of lineitem, 6M rows", "s", ours, "delta-rs", theirs, at_least=1)


def merge(run: Run) -> Iterator[Figure]:
    """Every hundredth order changes, so no part of the table can be skipped; a tenth of the changes are new orders."""
    changes, location = run.work / "changes.parquet", run.work / "deltars"
    duckdb.execute(f"""
        COPY (SELECT * EXCLUDE (file_row_number) REPLACE (
                  if(file_row_number % 1000 = 0, -o_orderkey, o_orderkey) AS o_orderkey,
                  (o_totalprice + 1)::DECIMAL(15, 2) AS o_totalprice, 'changed' AS o_comment)
              FROM read_parquet('{tpch_file(run, "orders")}', file_row_number = true)
              WHERE file_row_number % 100 = 0) TO '{changes}'""")
    statement = f"""MERGE INTO orders t USING parquet.`{changes}` s ON t.o_orderkey = s.o_orderkey
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""

    def deltars_merge() -> None:
        merger = DeltaTable(location).merge(pq.read_table(changes), "t.o_orderkey = s.o_orderkey", "s", "t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    with deltad(run) as server:

        def load(vectors: bool) -> None:
            server.sql("DROP TABLE IF EXISTS orders")
            clause = f"TBLPROPERTIES ('delta.enableDeletionVectors' = '{str(vectors).lower()}')"
            server.sql(load_statement(run, "orders", clause))

        load(False)
        theirs = run.median(deltars_merge, before=lambda: linked_copy(server.location("orders"), location))
        for vectors, work, target in (False, "MERGE 1% of orders", 1), (True, "The same, with deletion vectors", 3):
            ours = run.median(lambda: server.sql(statement), before=lambda vectors=vectors: load(vectors))
            _agree(server, "orders", location, ORDERS_SUMS)
            yield Figure(work, "s", ours, "delta-rs", theirs, at_least=target)


def optimize(run: Run) -> Iterator[Figure]:
    source, own, location = small_files(run, run.scaled(2000)), run.work / "deltad", run.work / "deltars"
    with deltad(run) as server:
        tables: list[Path] = []

        def fresh() -> None:
            tables.append(own / str(len(tables)))
            linked_copy(source, tables[-1])

        ours = run.median(lambda: server.sql(f"OPTIMIZE delta.`{tables[-1]}`"), before=fresh)
        theirs = run.median(lambda: DeltaTable(location).optimize.compact(), lambda: linked_copy(source, location))
        _agree(server, f"delta.`{tables[-1]}`", location, "SELECT count(id), sum(id), sum(amount) FROM {}")
        require(len(DeltaTable(tables[-1]).file_uris()) == 1, "OPTIMIZE left several files")
    yield Figure("OPTIMIZE 2,000 small files", "s", ours, "delta-rs", theirs, at_least=1)


def _agree(server: Deltad, table: str, location: Path, query: str) -> None:
    agree(table, server.sql(query.format(table)), deltars_query(DeltaTable(location), query.format("t")))
