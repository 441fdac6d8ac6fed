"""Spark as the other engine of a test: one JSON request a line in, one JSON reply a line out."""

import json
import os
import sys
from pathlib import Path
from typing import TypedDict

from delta.tables import DeltaTable, IdentityGenerator
from pyspark.sql import SparkSession


class Column(TypedDict):
    name: str
    type: str
    generated: str
    identity: bool


class Request(TypedDict):
    """A statement, or the columns of a table to create at a path: only Delta's builder can make them generated."""

    sql: str
    path: str
    columns: list[Column] | None


def start(jars: Path, scratch: Path) -> SparkSession:
    """Starts a Spark that is tuned for many statements on few rows."""
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.driver.extraClassPath": f"{jars}/*",
        "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.sources.default": "delta",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def create(spark: SparkSession, path: str, columns: list[Column]) -> None:
    table = DeltaTable.create(spark).location(path)
    for column in columns:
        generated = IdentityGenerator() if column["identity"] else column["generated"] or None
        table = table.addColumn(column["name"], column["type"], generatedAlwaysAs=generated)
    table.execute()


def answer(spark: SparkSession, request: Request) -> list[list[str]]:
    if request["columns"]:
        create(spark, request["path"], request["columns"])
        return []
    result = spark.sql(request["sql"])
    names = [f"c{i}" for i in range(len(result.columns))]
    if not names:
        return []
    texts = result.toDF(*names).selectExpr(*(f"CAST({name} AS STRING)" for name in names))
    return [["NULL" if value is None else value for value in row] for row in texts.collect()]


def main() -> None:
    # The JVM inherits standard output, and must not write among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    spark = start(Path(sys.argv[1]), Path.cwd())
    for line in sys.stdin:
        try:
            reply = {"rows": answer(spark, json.loads(line))}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {str(error)[:1500]}"}
        print(json.dumps(reply), file=replies, flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
