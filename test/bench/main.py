"""Runs deltad beside its peers, and prints a Markdown table. docs/performance.md gives the method of each row."""

import argparse
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import bulk
import inserts
import keyed
import many_files
import memory
import pipelines
import scans
import tpch
import transfer
from measure import HEADER, Figure, Run

Row = Callable[[Run], Iterator[Figure]]

DEFAULT: dict[str, Row] = {
    "tpch": tpch.against_duckdb,
    "tpch-deltars": tpch.against_deltars,
    "insert-64": inserts.many_clients,
    "insert-1": inserts.one_client,
    "insert-s3": inserts.on_s3,
    "keyed": keyed.all_forms,
    "tpcb": keyed.tpcb,
    "ctas": bulk.create_table_as,
    "merge": bulk.merge,
    "optimize": bulk.optimize,
    "refresh": pipelines.refresh,
    "arrival": pipelines.arrival,
    "copy-in": transfer.copy_in,
    "rows-out": transfer.rows_out,
    "export": transfer.export,
    "point": many_files.point_query,
    "select-1": inserts.select_one,
    "commit": many_files.commit,
    "s3-columns": scans.columns_on_s3,
    "s3-stream": scans.beyond_the_cache,
    "small-files": scans.after_small_inserts,
    "idle": memory.idle,
}
WHEN_NAMED: dict[str, Row] = {
    "tpch-spark": tpch.against_spark,
    "sf10": memory.large_scale,
    "keyed-basic": keyed.basic,
    "keyed-orm": keyed.orm_forms,
    "foreign-key": keyed.foreign_key,
    "keyed-trigger": keyed.trigger,
    "keyed-lasting": keyed.lasting,
    "keyed-large": keyed.large,
    "keyed-servers": keyed.two_servers,
}


def main() -> int:
    rows = DEFAULT | WHEN_NAMED
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default {', '.join(DEFAULT)}; also {', '.join(WHEN_NAMED)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count of rows and files")
    parser.add_argument("--seconds", type=int, default=5, help="how long each rate is measured")
    parser.add_argument("--repeat", type=int, default=3, help="each time is the median of this many")
    parser.add_argument("--deltad", type=Path, default=Path("bin/deltad"), help="the binary to measure")
    parser.add_argument("--verbose", action="store_true", help="print the time of each TPC-H query")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in rows]:
        parser.error(f"no row is named {unknown[0]}; there are {', '.join(rows)}")
    if min(args.scale, args.seconds, args.repeat) <= 0:
        parser.error("--scale, --seconds and --repeat must be positive")

    if args.scale != 1:
        print(f"At {args.scale:g} of the sizes named.\n")
    print(HEADER, flush=True)
    failed = False
    for name in args.rows or DEFAULT:
        with tempfile.TemporaryDirectory(prefix="deltad-bench-") as work:
            cache = Path(os.environ["DELTAD_BENCH_CACHE"])
            run = Run(args.deltad.resolve(), Path(work), cache, args.scale, args.seconds, args.repeat, args.verbose)
            try:
                for figure in rows[name](run):
                    print(figure.markdown(), flush=True)
            except Exception:
                failed = True
                traceback.print_exc()
                print(f"| {name} | failed | | | | | no |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
