package ddl

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// rewriting is a change of the definition that the table's files cannot be read under.
type rewriting struct {
	operation  string
	parameters deltalog.TextMap
	// values gives each column of the new definition its value. changed lists those that must be checked.
	values  func(old []*plan.Column) ([]plan.Expr, error)
	changed []int
	// property, if set, is the one with which a table can make the change without a rewrite.
	property string
	// clustering is the columns to cluster by, if they have other names now.
	clustering []ast.Name
}

const (
	mappingProperty  = "'delta.columnMapping.mode' = 'name'"
	wideningProperty = "'delta.enableTypeWidening' = 'true'"
)

// rewrite stages the definition as it stands, with all rows in new files.
func (a *alteration) rewrite(ctx context.Context, r rewriting) error {
	t := a.target
	if err := a.mayRewrite(r.property); err != nil {
		return err
	}
	edit := table.Edit{Removed: t.AllFiles()}
	old := a.ex.Scans.ReadColumns(t.Table, t.Snapshot, edit.Removed)
	values, err := r.values(old.Columns())
	if err != nil {
		return err
	}
	if r.clustering == nil {
		r.clustering = a.clustering("", "")
	}
	if err := t.DefineAfresh(a.m); err != nil {
		return err
	}
	if a.m = t.Snapshot.Metadata().Clone(); r.clustering != nil {
		if err := t.Cluster(r.clustering); err != nil {
			return err
		}
	}
	if len(edit.Removed) > 0 {
		a.ex.Progress.Done("rewriting %s of table %s", humanize.IBytes(uint64(table.Bytes(edit.Removed))), t.ShortName()) //nolint:gosec // a size
		rows := write.Rows{Input: old.Scan, ID: old.Track(), Variants: []write.Variant{{Values: values}}, Only: append([]int{}, r.changed...)}
		if edit.Added, err = t.Write(ctx, rows); err != nil {
			return err
		}
	}
	return a.stage(ctx, txn.Change{Operation: r.operation, Parameters: r.parameters, Actions: edit.Actions(true), Metrics: table.OutputMetrics(edit.Added)})
}

func (a *alteration) mayRewrite(property string) error {
	s := a.target.Snapshot
	if s.NumFiles() == 0 {
		return nil
	}
	const gigabyte = 1 << 30
	limit, _ := strconv.ParseInt(a.ex.Settings.Get(settings.MaxRewrite), 10, 64)
	if s.SizeInBytes() <= limit*gigabyte {
		return s.CheckRemovable()
	}
	other := "add a column, fill it in batches, and drop the old one under " + mappingProperty
	if property != "" {
		other = fmt.Sprintf("make the change without one after ALTER TABLE %s SET TBLPROPERTIES (%s), which shuts out the engines that lack this feature", a.target.Name(), property)
	}
	return sqlerr.New(sqlerr.ConfigurationLimitExceeded, "this change would rewrite all %s of table %s", humanize.IBytes(uint64(s.SizeInBytes())), a.target.Name()). //nolint:gosec // a size
																						WithHint("Allow the rewrite with SET %s = %d, or %s.", settings.MaxRewrite.Name, s.SizeInBytes()/gigabyte+1, other)
}

// clustering returns the columns that the table is clustered by, with another name for one.
func (a *alteration) clustering(from, to string) (names []ast.Name) {
	for _, path := range a.target.Snapshot.ClusteringPaths() {
		names = append(names, resolve.NameFrom(append(table.Renamed(path[:1], from, to), path[1:]...)...))
	}
	return names
}
