"""Rows in and out: over the wire against PostgreSQL, and to files against DuckDB.

The clients are psql and libpq, which decode no values.
"""

import shutil
from collections.abc import Iterator
from functools import partial

import duckdb
from bulk import ORDERS_SUMS
from data import load_statement, tpch_file
from measure import Figure, Run, agree, require
from psycopg import pq
from servers import Server, deltad, postgres

ORDERS = """CREATE TABLE orders (o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus TEXT, o_totalprice DECIMAL(15, 2),
    o_orderdate DATE, o_orderpriority TEXT, o_clerk TEXT, o_shippriority INT, o_comment TEXT)"""


def copy_in(run: Run) -> Iterator[Figure]:
    command = _copy_command(run)
    with deltad(run) as server, postgres() as peer:
        ours, theirs = (run.median(partial(s.psql, command), before=partial(_empty, s)) for s in (server, peer))
        agree("orders", server.sql(ORDERS_SUMS.format("orders")), peer.sql(ORDERS_SUMS.format("orders")))
    yield Figure("`\\copy` 1.5M CSV rows in", "s", ours, "PostgreSQL", theirs, at_least=1.5)


def rows_out(run: Run) -> Iterator[Figure]:
    with deltad(run) as server, postgres() as peer:
        for side in server, peer:
            _empty(side)
            side.psql(_copy_command(run))
        peer.sql("VACUUM (FREEZE, ANALYZE) orders")
        peer.sql("CHECKPOINT")
        for form, target in (pq.Format.TEXT, 1), (pq.Format.BINARY, 2):
            name = form.name.lower()
            require(_digest(server, form) == _digest(peer, form), f"the rows in {name} differ")
            ours, theirs = (run.median(partial(_count, side, form)) for side in (server, peer))
            yield Figure(f"1.5M rows out by SELECT, {name}", "s", ours, "PostgreSQL", theirs, at_least=target)

            files = run.work / "ours", run.work / "theirs"
            for side, file in zip((server, peer), files, strict=True):
                side.psql(f"\\copy orders TO '{file}' (FORMAT {name})")
            require(files[0].stat().st_size == files[1].stat().st_size, f"the copies in {name} differ in size")
            command = f"\\copy orders TO '/dev/null' (FORMAT {name})"
            ours, theirs = (run.median(partial(side.psql, command)) for side in (server, peer))
            yield Figure(f"1.5M rows out by `\\copy`, {name}", "s", ours, "PostgreSQL", theirs, at_least=target)


def export(run: Run) -> Iterator[Figure]:
    """Both read the table's files. deltad also makes its output durable, which DuckDB does not."""
    forms = (
        ("Parquet", "parquet", ""),
        ("Parquet, in partitions", "parquet", ", PARTITION_BY (l_shipmode, l_returnflag)"),
        ("CSV", "csv", ", HEADER"),
        ("JSON", "json", ""),
    )
    folder = run.work / "export"

    def clear() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    with deltad(run) as server, duckdb.connect(config={"autoinstall_known_extensions": False}) as duck:
        server.sql(load_statement(run, "lineitem"))
        duck.execute(f"CREATE VIEW lineitem AS FROM read_parquet('{server.location('lineitem')}/*.parquet')")
        sums = "SELECT count(*), sum(l_orderkey), sum(length(l_comment)) FROM {}"
        for name, form, options in forms:
            statement = f"COPY lineitem TO '{folder}/out' (FORMAT {form}{options})"
            theirs = run.median(partial(duck.execute, statement), before=clear)
            ours = run.median(partial(server.sql, statement), before=clear)
            files = f"read_{form}('{folder}/out{'/**' if 'PARTITION' in options else ''}')"
            agree(name, server.sql(sums.format("lineitem")), duck.execute(sums.format(files)).fetchall())
            yield Figure(f"COPY of lineitem, 6M rows, to {name}", "s", ours, "DuckDB", theirs, at_least=1 / 1.2)
        clear()


def _copy_command(run: Run) -> str:
    return f"\\copy orders FROM '{tpch_file(run, 'orders', 'csv')}' (FORMAT csv, HEADER)"


def _empty(server: Server) -> None:
    server.sql("DROP TABLE IF EXISTS orders")
    server.sql(ORDERS)


def _select(server: Server, form: pq.Format) -> Iterator[pq.abc.PGresult]:
    """Yields orders in pieces: gathering one result would cost libpq more than sending it costs deltad."""
    connection = server.connection.pgconn
    connection.send_query_params(b"SELECT * FROM orders", [], result_format=form)
    connection.set_chunked_rows_mode(500)
    while result := connection.get_result():
        require(result.status != pq.ExecStatus.FATAL_ERROR, result.error_message.decode())
        yield result


def _count(server: Server, form: pq.Format) -> int:
    return sum(result.ntuples for result in _select(server, form))


def _digest(server: Server, form: pq.Format) -> int:
    """Hashes every byte of every value, whatever the order of the rows."""
    total = 0
    for result in _select(server, form):
        columns = range(result.nfields)
        total += sum(hash(tuple([result.get_value(row, i) for i in columns])) for row in range(result.ntuples))
    return total
