"""Prints the rows that an older delta-rs finds in a table, or why it refuses it. With "append" it first adds a copy."""

import os
import sys

from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError


def main() -> None:
    try:
        table = DeltaTable(sys.argv[1])
        if sys.argv[2] == "append":
            write_deltalake(table, table.to_pyarrow_table(), mode="append")
        print(sorted(tuple(row.values()) for row in table.to_pyarrow_table().to_pylist()))
    except DeltaError as error:
        print(f"refused: {error}")


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # its threads may abort the interpreter while that shuts down
