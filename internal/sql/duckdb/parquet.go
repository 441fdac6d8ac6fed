package duckdb

// ParquetColumns returns a query without rows that has the columns of all of some Parquet files.
func ParquetColumns(paths []string) string {
	return "SELECT * FROM read_parquet([" + join(paths, ", ", pathLiteral) + "], union_by_name = true, hive_partitioning = false) LIMIT 0"
}

// ParquetInstants returns a query for the names of the INT96 columns of some Parquet files. Spark writes instants so,
// and the engine takes them for timestamps without a zone.
func ParquetInstants(paths []string) string {
	return "SELECT DISTINCT name FROM parquet_schema([" + join(paths, ", ", pathLiteral) + "]) WHERE type = 'INT96'"
}
