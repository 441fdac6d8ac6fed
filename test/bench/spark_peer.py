"""Spark, set up for speed on one machine: a query a line in, its rows a line out, both as JSON."""

import json
import os
import sys

from pyspark.sql import SparkSession


def main() -> None:
    # The JVM inherits standard output, and must not write among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    cores = str(os.cpu_count())
    settings = {
        "spark.master": f"local[{cores}]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.driver.extraClassPath": f"{sys.argv[1]}/*",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.shuffle.partitions": cores,
        "spark.databricks.delta.snapshotPartitions": cores,
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    for line in sys.stdin:
        print(json.dumps(spark.sql(json.loads(line)).collect(), default=str), file=replies, flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
