"""delta-rs as the other engine of the interop tests: one JSON request a line in, one JSON reply a line out."""

import json
import sys
from datetime import date
from decimal import Decimal
from typing import Literal, TypedDict

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake


class Request(TypedDict):
    action: Literal["query", "scan", "append", "delete", "checkpoint", "history", "changes"]
    path: str
    sql: str
    version: int | None


def text(value: object) -> str:
    """Writes a value in one plain form, which for integers, strings and dates is also PostgreSQL's."""
    match value:
        case None:
            return "NULL"
        case bytes():
            return "\\x" + value.hex()
        case Decimal():
            return format(value, "f")
        case date():
            return value.isoformat()
        case list():
            return "[" + ",".join(map(text, value)) + "]"
        case (key, item):
            return f"{text(key)}:{text(item)}"
        case dict():
            return "{" + ",".join(map(text, value.items())) + "}"
        case _:
            return str(value)


def lines(rows: pa.Table) -> list[str]:
    return ["|".join(map(text, row.values())) for row in rows.to_pylist()]


def query(table: DeltaTable, sql: str) -> pa.Table:
    return pa.table(QueryBuilder().register("t", table).execute(sql).read_all())


def answer(request: Request) -> list[str]:
    table = DeltaTable(request["path"], version=request["version"])
    match request["action"]:
        case "query":
            return lines(query(table, request["sql"]))
        case "scan":
            return lines(table.to_pyarrow_dataset().to_table())
        case "history":
            return [commit["operation"] for commit in table.history()][::-1]
        case "changes":
            feed = pa.table(table.load_cdf(starting_version=0).read_all())
            return lines(feed.drop_columns("_commit_timestamp"))
        case "append":
            write_deltalake(table, query(table, request["sql"]), mode="append")
        case "delete":
            table.delete(request["sql"])
        case "checkpoint":
            table.create_checkpoint()
    return []


def main() -> None:
    for line in sys.stdin:
        try:
            reply = {"rows": answer(json.loads(line))}
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
