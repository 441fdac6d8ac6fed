package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"deltad/deltalog"
	"deltad/internal/parquetfile"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// fileVersion tells one content of a data file from another.
type fileVersion struct {
	location       string
	size, modified int64
}

var footers, _ = lru.New[fileVersion, *parquetfile.Info](1 << 15) // it fails only for a size below 1

// Foreign makes a scan read the files of other engines as their writers meant them.
type Foreign struct {
	Scan     *plan.Scan
	Snapshot *deltalog.Snapshot
	// Present tells which columns the local copies are sure to have. It is nil if they have all.
	Present     func(name string, id int64) bool
	ScratchPath func() (string, error)

	fits map[fitKey]*fit
}

type fitKey struct {
	schema   *parquetfile.Node
	calendar parquetfile.Calendar
}

// fit is how the files of one schema fit the scan.
type fit struct {
	parquetfile.Reading
	calendar parquetfile.Calendar
	// columns has the file's column for each field of the scan, or nil.
	columns []*parquetfile.Node
}

// Footer describes the file that has a copy at path, and may be called for many at once. It returns nil for a file that
// needs no care: one that this server wrote, which has a checksum, or a damaged one, which the engine reports.
func (f *Foreign) Footer(add *deltalog.Add, path string) (*parquetfile.Info, error) {
	if add == nil || add.Checksum() != "" {
		return nil, nil
	}
	version := fileVersion{f.Snapshot.Locate(add.Path), add.Size, add.ModificationTime}
	if info, known := footers.Get(version); known {
		return info, nil
	}
	info, err := parquetfile.Describe(path)
	if sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		return nil, err
	} else if err == nil {
		footers.Add(version, info)
	}
	return info, nil
}

// Prepare finishes the description of a file by its Footer.
func (f *Foreign) Prepare(ctx context.Context, add *deltalog.Add, info *parquetfile.Info, file *plan.ScanFile) (err error) {
	if info == nil {
		return nil
	}
	location := f.Snapshot.Locate(add.Path)
	how := f.fit(info, location)
	for i, column := range how.columns {
		if column == nil {
			continue
		}
		if obstacle := info.Obstacle(column); obstacle != "" {
			f.Scan.Fields[i].Unreadable = Unreadable(obstacle, f.Scan.Fields[i].Logical, location)
		}
	}
	file.Calendar = info.Calendar
	file.Path, err = info.Adapt(ctx, file.Path, how.Reading, f.ScratchPath)
	return err
}

// Unreadable returns the error for something in a column of a valid file.
func Unreadable(what, column, location string) error {
	return sqlerr.Unsupported("%s, which column %q of file %s has,", what, column, location).WithHint("The other columns can be selected.")
}

func (f *Foreign) fit(info *parquetfile.Info, location string) *fit {
	key := fitKey{info.Schema, info.Calendar}
	if how := f.fits[key]; how != nil {
		return how
	}
	how := &fit{calendar: info.Calendar, columns: make([]*parquetfile.Node, len(f.Scan.Fields))}
	for i, field := range f.Scan.Fields {
		column := info.Schema.Child(field.Name)
		if j := slices.IndexFunc(info.Schema.Children, func(c *parquetfile.Node) bool { return int64(c.FieldID) == field.ID }); f.Scan.ByID && j >= 0 {
			column = info.Schema.Children[j]
		}
		if column == nil || field.Partition || f.Present != nil && !f.Present(column.Name, int64(column.FieldID)) {
			continue
		}
		how.columns[i], how.Columns = column, append(how.Columns, column)
		if found, wanted := how.misfit(field.Stored, column); found != nil {
			f.Scan.Fields[i].Unreadable = sqlerr.New(sqlerr.DatatypeMismatch,
				"file %s has values of type %s in column %q, which would change if they were read as the table's %s",
				location, types.Of(found.Kind()).Name(), field.Logical, wanted.Name())
		}
	}
	if f.fits == nil {
		f.fits = map[fitKey]*fit{}
	}
	f.fits[key] = how
	return how
}

// misfit returns a leaf whose values the engine would change on reading them as their part of a type. On its way it
// notes the leaves that are text only to the table, and the variants that are shredded.
func (how *fit) misfit(t types.Type, n *parquetfile.Node) (found *parquetfile.Node, wanted types.Type) {
	visit := func(t types.Type, n *parquetfile.Node) {
		if n != nil && found == nil {
			found, wanted = how.misfit(t, n)
		}
	}
	switch {
	case t.Kind == types.Struct && t.Equal(variantInFile) && n.IsShredded():
		how.Variants = append(how.Variants, n)
	case t.Kind == types.Struct:
		for _, f := range t.Fields {
			visit(f.Type, n.Child(f.Name))
		}
	case t.IsNested() && len(n.Children) != 1:
	case t.Kind == types.Map && len(n.Children[0].Children) == 2:
		visit(*t.Key, n.Children[0].Children[0])
		visit(*t.Elem, n.Children[0].Children[1])
	case t.Kind == types.Array && len(n.Children[0].Children) == 1:
		visit(*t.Elem, n.Children[0].Children[0])
	case t.Kind == types.Array:
		visit(*t.Elem, n.Children[0])
	case t.Kind == types.Text && n.Kind() == types.Binary:
		how.Strings = append(how.Strings, n)
	case how.changes(t, n):
		return n, t
	}
	return found, wanted
}

func (how *fit) changes(t types.Type, leaf *parquetfile.Node) bool {
	from := types.Of(leaf.Kind())
	_, scale := leaf.Digits()
	switch {
	case t.IsInteger(), t.Kind == types.Decimal:
		return from.IsFloat() || from.IsString() || scale > t.Scale
	case t.IsFloat():
		return from.Kind == types.BigInt || from.Kind == types.Decimal || t.Kind == types.Real && (from.Kind == types.Int || from.Kind == types.Double)
	case t.Kind == types.Date:
		return from.IsMoment() && from.Kind != types.Date
	case t.Kind == types.Timestamp: // which is not rebased
		return from.Kind == types.Date && how.calendar.Dates
	}
	return false
}

// FileURI writes a location as Spark's input_file_name does. A local one gets a prefix, of which Spark has two.
func FileURI(location, prefix string) string {
	var uri strings.Builder
	if strings.HasPrefix(location, "/") {
		uri.WriteString(prefix)
	}
	for _, c := range []byte(location) {
		if c <= ' ' || strings.IndexByte("\"#%<>?[\\]^`{|}", c) >= 0 {
			fmt.Fprintf(&uri, "%%%02X", c)
		} else {
			uri.WriteByte(c)
		}
	}
	return uri.String()
}
