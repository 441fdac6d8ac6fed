package duckdb

import "deltad/internal/sql/plan"

// ParquetColumns returns a query without rows that has the columns of a Parquet file.
func ParquetColumns(path string) string {
	return "SELECT * FROM read_parquet([" + pathLiteral(path) + "], hive_partitioning = false) LIMIT 0"
}

// ReadParquet returns a query of one row that decodes every value of a Parquet file.
func ReadParquet(path string) string {
	return "SELECT max(hash(COLUMNS(*))) FROM read_parquet([" + pathLiteral(path) + "], hive_partitioning = false)"
}

// MoveToFile returns statements that write a scratch table as a Parquet file, with haste rather than thrift, and leave
// it empty. The table is made anew, since deleting rows frees no memory.
func MoveToFile(table string, fields []plan.ScanField, path string, rowGroupBytes int64) string {
	names := join(fields, ", ", func(f plan.ScanField) string { return f.Name })
	return "COPY (SELECT * FROM " + table + " AS t(" + names + ")) TO " + quote(path) +
		" (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0, WRITE_BLOOM_FILTER false, " + rowGroups(rowGroupBytes) + ");" +
		"CREATE OR REPLACE TEMP TABLE " + table + " AS SELECT * FROM " + table + " LIMIT 0"
}
