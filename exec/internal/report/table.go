package report

import (
	"context"
	"maps"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Columns is SHOW COLUMNS.
func Columns(ctx context.Context, ex *run.Execution, stmt *ast.ShowColumns) (*run.Result, error) {
	r, err := findRelation(ctx, ex, stmt.Table)
	result := textResult("col_name")
	for _, c := range r.columns {
		result.AddText(c.Name)
	}
	return result, err
}

// Properties is SHOW TBLPROPERTIES.
func Properties(ctx context.Context, ex *run.Execution, stmt *ast.ShowProperties) (*run.Result, error) {
	r, err := findRelation(ctx, ex, stmt.Table)
	if err != nil {
		return nil, err
	}
	result, properties := textResult("key", "value"), r.properties()
	if stmt.Key != nil {
		value, ok := properties[*stmt.Key]
		if !ok {
			value = "Table " + stmt.Table.String() + " does not have property: " + *stmt.Key
		}
		return result.AddText(*stmt.Key, value), nil
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		result.AddText(key, properties[key])
	}
	return result, nil
}

// Partitions is SHOW PARTITIONS.
func Partitions(ctx context.Context, ex *run.Execution, stmt *ast.ShowPartitions) (*run.Result, error) {
	tb, err := ex.Table(ctx, stmt.Table, catalog.MaySelect)
	if err != nil {
		return nil, err
	}
	s := tb.Snapshot()
	cols := table.PartitionColumns(s.Metadata())
	if len(cols) == 0 {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "[DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_TABLE] table %s is not partitioned", tb.Name)
	}
	result := run.NewResult()
	for _, c := range cols {
		result.Cols = append(result.Cols, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	partitions, err := table.Partitions(s, s.Files())
	for _, p := range partitions {
		result.Add(p.Values...)
	}
	return result, err
}

// Detail is DESCRIBE DETAIL.
func Detail(ctx context.Context, ex *run.Execution, stmt *ast.DescribeDetail) (*run.Result, error) {
	tb, err := ex.Outline(ctx, stmt.Table)
	if err != nil {
		return nil, err
	}
	figure := func(n int64) types.Value { // it would tell of hidden rows
		if !ex.Names.MayRead(tb.Ref) {
			return types.NullOf(types.Of(types.BigInt))
		}
		return types.BigIntValue(n)
	}
	s, m := tb.Snapshot(), tb.Snapshot().Metadata()
	name, created := tb.Name, run.Instant(time.UnixMilli(m.CreatedTime))
	if tb.ID == 0 {
		name = m.Name
	}
	created.Null = m.CreatedTime == 0
	result := run.NewResult()
	var row []types.Value
	for _, c := range []struct {
		name  string
		value types.Value
	}{
		{"format", types.TextValue("delta")},
		{"id", types.TextValue(m.ID)},
		{"name", run.OptionalText(name)},
		{"description", run.OptionalText(m.Description)},
		{"location", types.TextValue(tb.Location)},
		{"createdAt", created},
		{"lastModified", run.Instant(s.Timestamp())},
		{"partitionColumns", run.TextArray(m.PartitionColumns)},
		{"clusteringColumns", run.TextArray(s.ClusteringColumns())},
		{"numFiles", figure(int64(s.NumFiles()))},
		{"sizeInBytes", figure(s.SizeInBytes())},
		{"properties", run.TextMap(m.Configuration)},
		{"minReaderVersion", types.IntValue(int32(s.Protocol().MinReaderVersion))},
		{"minWriterVersion", types.IntValue(int32(s.Protocol().MinWriterVersion))},
		{"tableFeatures", run.TextArray(s.Features())},
	} {
		result.Cols, row = append(result.Cols, &plan.Column{Name: c.name, Type: c.value.Type}), append(row, c.value)
	}
	return result.Add(row...), nil
}

// HistoryColumns returns the columns of History.
func HistoryColumns() []*plan.Column {
	text := func(name string) *plan.Column { return run.Col(name, types.Text) }
	textMap := func(name string) *plan.Column { return &plan.Column{Name: name, Type: run.TextMapType} }
	return []*plan.Column{
		run.Col("version", types.BigInt), run.Col("timestamp", types.TimestampTZ), text("userId"), text("userName"),
		text("operation"), textMap("operationParameters"), textMap("job"), textMap("notebook"), text("clusterId"),
		run.Col("readVersion", types.BigInt), text("isolationLevel"), run.Col("isBlindAppend", types.Bool),
		textMap("operationMetrics"), text("userMetadata"), text("engineInfo"),
	}
}

// History is DESCRIBE HISTORY.
func History(ctx context.Context, ex *run.Execution, stmt *ast.DescribeHistory) (*run.Result, error) {
	tb, err := ex.Outline(ctx, stmt.Table)
	if err != nil {
		return nil, err
	}
	result := run.NewResult(HistoryColumns()...)
	limit := 0
	if stmt.Limit != nil {
		limit = int(*stmt.Limit)
	}
	if tb.Snapshot().Version() < 0 || stmt.Limit != nil && limit == 0 {
		return result, nil
	}
	history, err := tb.Log().History(ctx, limit)
	for _, entry := range history {
		info := entry.Info
		if !ex.Names.MayRead(tb.Ref) { // the rest may quote or count hidden rows, or name those who have some
			info = deltalog.CommitInfo{Operation: info.Operation}
		}
		var readVersion, blind types.Value
		if info.ReadVersion != nil {
			readVersion = types.BigIntValue(*info.ReadVersion)
		}
		if info.IsBlindAppend != nil {
			blind = types.BoolValue(*info.IsBlindAppend)
		}
		result.Add(types.BigIntValue(entry.Version), run.Instant(entry.Timestamp), run.OptionalText(info.UserID), run.OptionalText(info.UserName),
			run.OptionalText(info.Operation), run.TextMap(info.OperationParameters), optionalMap(info.Job), optionalMap(info.Notebook),
			run.OptionalText(info.ClusterID), readVersion, run.OptionalText(info.IsolationLevel), blind,
			run.TextMap(info.OperationMetrics), run.OptionalText(info.UserMetadata), run.OptionalText(info.EngineInfo))
	}
	return result, err
}

func optionalMap(m deltalog.TextMap) types.Value {
	v := run.TextMap(m)
	v.Null = len(m) == 0
	return v
}
