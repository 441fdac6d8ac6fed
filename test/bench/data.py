"""The data of the rows, generated once and kept in the cache."""

import json
import os
import shutil
import struct
import sys
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder
from measure import Rows, Run
from servers import output

TPCH_TABLES = ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"]
ROWS_PER_FILE = 10


def cached(run: Run, name: str, make: Callable[[Path], object]) -> Path:
    """Returns a folder of the cache, which appears only once it is complete."""
    folder = run.cache / name
    if not folder.exists():
        run.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=run.cache) as parent:
            partial = Path(parent) / name
            partial.mkdir()
            make(partial)
            if not folder.exists():
                partial.rename(folder)
        os.sync()
    return folder


def tpch_file(run: Run, table: str, form: str = "parquet") -> Path:
    def generate(folder: Path) -> None:
        program = Path(sys.executable).with_name("tpchgen-cli")
        output(program, form, f"--scale-factor={run.scale}", f"--tables={table}", f"--output-dir={folder}")

    return cached(run, f"tpch-{run.scale:g}-{table}-{form}", generate) / f"{table}.{form}"


def load_statement(run: Run, table: str, clauses: str = "") -> str:
    return f"CREATE TABLE {table} {clauses} AS SELECT * FROM parquet.`{tpch_file(run, table)}`"


def tpch_queries() -> dict[int, str]:
    folder = Path(os.environ.get("DELTAD_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
    queries = map(json.loads, (folder / "tpc-queries.jsonl").read_text().splitlines())
    return {query["number"]: query["sql"].rstrip("; \n") for query in queries if query["suite"] == "tpch"}


def small_files(run: Run, count: int) -> Path:
    """Returns a checkpointed table (id, amount) of small files, with consecutive ids and amount = 7 * id."""
    return cached(run, f"files-{count}", lambda folder: _write_small_files(folder, count))


def linked_copy(table: Path, to: Path) -> None:
    """Replaces a folder with a copy of a table. Data files never change, so the two share them."""
    shutil.rmtree(to, ignore_errors=True)
    shutil.copytree(table, to, copy_function=os.link, ignore=shutil.ignore_patterns("_*"))
    shutil.copytree(table / "_delta_log", to / "_delta_log")


def deltars_query(table: DeltaTable, query: str) -> Rows:
    """Runs a query over a table named t."""
    return arrow_rows(pa.table(QueryBuilder().register("t", table).execute(query).read_all()))


def arrow_rows(table: pa.Table) -> Rows:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _write_small_files(folder: Path, count: int) -> None:
    def columns(file: int) -> dict[str, list[int]]:
        ids = range(file * ROWS_PER_FILE, (file + 1) * ROWS_PER_FILE)
        return {"id": list(ids), "amount": [7 * i for i in ids]}

    def plain(values: list[int]) -> bytes:
        return struct.pack(f"<{len(values)}q", *values)

    # Replacing the values in one uncompressed file is many times quicker than a Parquet writer.
    marks, sink = columns(1 << 40), pa.BufferOutputStream()
    pq.write_table(pa.table(marks), sink, compression="none", use_dictionary=False, write_statistics=False)
    template = sink.getvalue().to_pybytes()

    fields = [{"name": name, "type": "long", "nullable": True, "metadata": {}} for name in marks]
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": {"delta.autoOptimize.autoCompact": "false"},
    }
    (folder / "_delta_log").mkdir()
    with (folder / "_delta_log" / f"{0:020}.json").open("w") as log:
        print(json.dumps({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}), file=log)
        print(json.dumps({"metaData": metadata}), file=log)
        for file in range(count):
            name, content, values = f"part-{uuid.uuid4()}.parquet", template, columns(file)
            for column in marks:
                content = content.replace(plain(marks[column]), plain(values[column]))
            (folder / name).write_bytes(content)
            stats = {
                "numRecords": ROWS_PER_FILE,
                "minValues": {column: min(v) for column, v in values.items()},
                "maxValues": {column: max(v) for column, v in values.items()},
                "nullCount": dict.fromkeys(values, 0),
            }
            add = {"path": name, "size": len(content), "partitionValues": {}, "modificationTime": file}
            print(json.dumps({"add": add | {"dataChange": True, "stats": json.dumps(stats)}}), file=log)
    DeltaTable(folder).create_checkpoint()
