"""Scans that could do needless work: over many small commits, over a few columns on S3, and beyond the cache."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

import pyarrow.parquet as pq
from data import load_statement
from deltalake import DeltaTable
from inserts import insert_rate
from measure import Figure, Run, agree, timed
from s3 import BUCKET, distant_s3
from servers import deltad


def after_small_inserts(run: Run) -> Iterator[Figure]:
    query, often = "SELECT sum(id), sum(client), sum(amount), max(note) FROM events", replace(run, repeat=15)
    with deltad(run) as server:
        insert_rate(server, "events", 50, f"-t{run.scaled(2000)}")
        answer, before = server.sql(query), often.median(lambda: server.sql(query))
        server.sql("OPTIMIZE events")
        agree("the scan", answer, server.sql(query))
        after = often.median(lambda: server.sql(query))
    yield Figure("Full scan after 100,000 one-row INSERTs", "s", before, "after OPTIMIZE", after, at_most=3)


def columns_on_s3(run: Run) -> Iterator[Figure]:
    columns, remote = ("l_partkey", "l_quantity"), f"{BUCKET}/lineitem"
    query = f"SELECT sum({columns[0]}), sum({columns[1]}) FROM "
    with distant_s3(run) as s3:
        with deltad(run, "--scratch", "writer", variables=s3.variables()) as server:
            server.sql(load_statement(run, "lineitem"))
            server.sql(f"CREATE TABLE remote DEEP CLONE lineitem LOCATION '{remote}'")
            answer, files = server.sql(query + "lineitem"), DeltaTable(server.location("lineitem")).file_uris()
        with deltad(run, "--scratch", "reader", variables=s3.variables()) as server:
            s3.fetched = 0
            agree("the sums", server.sql(query + "remote"), answer)
            fetched = s3.fetched
    groups = [footer.row_group(i) for footer in map(pq.read_metadata, files) for i in range(footer.num_row_groups)]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    needed = sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in columns)
    peer = f"their {needed / sum(chunk.total_compressed_size for chunk in chunks):.0%} of the files"
    yield Figure("Fetched from S3 for 2 of 16 columns", "MB", fetched / 1e6, peer, needed / 1e6, at_most=1.25)


def beyond_the_cache(run: Run) -> Iterator[Figure]:
    """Each scan is that of a new server with an empty cache, which is a tenth of the table or holds all of it."""
    remote = f"{BUCKET}/lineitem"
    query = "SELECT sum(hash_of_row) FROM (SELECT l_orderkey + l_partkey + l_suppkey + l_linenumber + l_quantity"
    query += " + l_extendedprice + l_discount + l_tax + length(l_returnflag || l_linestatus || l_shipinstruct"
    query += " || l_shipmode || l_comment) + (l_receiptdate - l_shipdate) + (l_commitdate - l_shipdate)"
    query += " AS hash_of_row FROM {}) every_column"
    with distant_s3(run) as s3:
        with deltad(run, "--scratch", "writer", variables=s3.variables()) as server:
            server.sql(load_statement(run, "lineitem"))
            small_files = "TBLPROPERTIES ('delta.targetFileSize' = '2000000')"
            server.sql(f"CREATE TABLE remote LOCATION '{remote}' {small_files} AS SELECT * FROM lineitem")
            answer = server.sql(query.format("lineitem"))
            size = int(str(server.sql('SELECT "sizeInBytes" FROM (DESCRIBE DETAIL remote)')[0][0]))

        def cold(cache: int) -> float:
            times = []
            for attempt in range(run.repeat):
                flags = ["--scratch", f"reader-{cache}-{attempt}", "--cache-size", str(cache)]
                with deltad(run, *flags, variables=s3.variables()) as server:
                    server.sql("SELECT count(*) FROM remote")
                    times.append(timed(lambda s=server: agree("the sum", s.sql(query.format("remote")), answer)))
            return statistics.median(times)

        streamed, fitting = cold(size // 10), cold(size * 2)
    yield Figure("Cold scan on S3 of ten times the cache", "s", streamed, "one that fits", fitting, at_most=1.3)
