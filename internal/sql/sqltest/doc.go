// Package sqltest tests the parser, binder, function table and printers together, on the real engine. It has no API.
//
// Each line of a file in testdata is a query, "==>" and its result. Those in postgres/ are recorded from a real
// PostgreSQL 15 with "go test -record URL"; those in databricks/ (the default dialect) and spark/ (Spark's dialect) are
// written by hand from Spark's documented behaviour.
package sqltest
