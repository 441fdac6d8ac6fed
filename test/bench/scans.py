"""Scans that could do needless work: over many small commits, and over a few columns on S3."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow.parquet as pq
from data import load_statement
from deltalake import DeltaTable
from inserts import insert_rate
from measure import Figure, Run, agree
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
