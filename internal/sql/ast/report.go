package ast

// Report is a SHOW or DESCRIBE statement: it yields rows, changes nothing, and can stand in FROM.
type Report interface {
	Statement
	report()
}

// ShowObjects is SHOW CATALOGS, SCHEMAS (also DATABASES, in both dialects), TABLES or VIEWS.
type ShowObjects struct {
	Kind ObjectKind
	In   Name
	Like *string
}

// ShowColumns is SHOW COLUMNS.
type ShowColumns struct{ Table Name }

// ShowPartitions is SHOW PARTITIONS.
type ShowPartitions struct{ Table Name }

// ShowProperties is SHOW TBLPROPERTIES.
type ShowProperties struct {
	Table Name
	Key   *string
}

// ShowCreate is SHOW CREATE TABLE.
type ShowCreate struct{ Table Name }

// ShowSetting is SHOW name, Spark's SET name, or with an empty Name SHOW ALL. SHOW TIME ZONE is "timezone" and
// SHOW TRANSACTION ISOLATION LEVEL is "transaction_isolation".
type ShowSetting struct{ Name string }

// Describe is DESCRIBE [EXTENDED | FORMATTED] of a table or view (TableObject), one column of it, a schema or a catalog.
type Describe struct {
	Kind     ObjectKind
	Name     Name
	Column   Name
	Extended bool
}

// DescribeQuery is DESCRIBE [QUERY] query.
type DescribeQuery struct{ Query *Query }

// DescribeDetail is DESCRIBE DETAIL. Here, as in VACUUM and OPTIMIZE, a quoted 'path' is the name delta.`path`.
type DescribeDetail struct{ Table Name }

// DescribeFiles is DESCRIBE FILE SIZES.
type DescribeFiles struct{ Table Name }

// DescribeHistory is DESCRIBE HISTORY.
type DescribeHistory struct {
	Table Name
	Limit *int64
}

func (*ShowObjects) statement()     {}
func (*ShowColumns) statement()     {}
func (*ShowPartitions) statement()  {}
func (*ShowProperties) statement()  {}
func (*ShowCreate) statement()      {}
func (*ShowSetting) statement()     {}
func (*Describe) statement()        {}
func (*DescribeQuery) statement()   {}
func (*DescribeDetail) statement()  {}
func (*DescribeFiles) statement()   {}
func (*DescribeHistory) statement() {}

func (*ShowObjects) report()     {}
func (*ShowColumns) report()     {}
func (*ShowPartitions) report()  {}
func (*ShowProperties) report()  {}
func (*ShowCreate) report()      {}
func (*ShowSetting) report()     {}
func (*Describe) report()        {}
func (*DescribeQuery) report()   {}
func (*DescribeDetail) report()  {}
func (*DescribeFiles) report()   {}
func (*DescribeHistory) report() {}
