package load

import (
	"slices"

	"deltad/internal/datafile"
	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// textBlock is some rows of one file.
type textBlock struct {
	file
	notation datafile.Notation
	options  *datafile.Options
	cols     []*plan.Column
	// required marks the columns in which a NULL is sure to fail the load into table.
	required []bool
	table    string
	// exact marks the columns whose types were inferred from other files.
	exact []bool
	// rescued and corrupt are the positions in cols of the columns for bad data, or -1. logs is set under badRecordsPath.
	rescued, corrupt int
	logs             bool
	// names has the file's columns, and targets the position in cols of each, or -1.
	names   []string
	targets []int
	// absent has the value of each column in a row that gives none: NULL, or what a folder says.
	absent  []types.Value
	cells   []datafile.Cell
	records []textRecord
	// strays has what the folders say and no column takes, and clashes the errors of checkMarks, by cell.
	strays  []folderValue
	clashes map[int]error
}

type textRecord struct {
	record
	// text is the row as the file has it, where that may be needed, and fault its error if it is broken.
	text  string
	fault error
}

// readBlock takes the marks that the numbers of each column have had so far.
func (s *source) readBlock(t *textFile, cols []*plan.Column, marks []datafile.Marks) (block, error) {
	b := &textBlock{file: t.file, options: s.options, cols: cols, table: s.table, logs: s.bad.log != nil, clashes: map[int]error{}}
	b.rescued, b.corrupt = badColumnIn(cols, s.bad.rescued), badColumnIn(cols, s.bad.corrupt)
	for _, c := range cols {
		b.exact = append(b.exact, s.isRemembered(c.Name))
		b.required = append(b.required, slices.ContainsFunc(s.required, func(name string) bool { return sameName(name, c.Name) }))
	}
	var end error
	size := 0
	for end == nil && len(b.records) < engine.ChunkRows && size < blockSize {
		r := textRecord{record: record{start: len(b.cells)}}
		if b.cells, end = t.Append(b.cells); s.tolerates(end) {
			r.fault, end = t.at(t.Line()).blame(end), nil
		}
		if r.end, r.line = len(b.cells), t.Line(); end == nil {
			if s.options.KeepsBadData {
				r.text = t.Text()
			}
			if b.records = append(b.records, r); r.fault != nil {
				size += len(r.text)
			}
		}
		for _, cell := range b.cells[r.start:] {
			size += len(cell.Text) + 1
		}
	}
	names, err := s.names(t)
	if err != nil {
		return block{}, err
	}
	for _, name := range names {
		b.targets = append(b.targets, slices.IndexFunc(cols, func(c *plan.Column) bool { return sameName(c.Name, name) }))
	}
	b.names, b.notation = slices.Clone(names), t.Notation()
	if b.absent, b.strays, err = s.fromFolders(t.file, cols); err != nil {
		return block{}, err
	}
	end = t.at(t.Line()).blame(end)
	if err := b.checkMarks(marks); err != nil {
		end = err
	}
	return block{rows: len(b.records), size: size, decode: b.decode}, end
}

func badColumnIn(cols []*plan.Column, name string) int {
	return slices.IndexFunc(cols, func(c *plan.Column) bool { return name != "" && sameName(c.Name, name) })
}

// checkMarks ends the block before a row that would give a column's dots or commas a second meaning, unless bad data is kept.
func (b *textBlock) checkMarks(marks []datafile.Marks) error {
	numeric := make([]bool, len(b.targets))
	for column, i := range b.targets {
		numeric[column] = i >= 0 && b.cols[i].Type.IsNumeric()
	}
	for n, r := range b.records {
		for at, cell := range b.cells[r.start:r.end] {
			if i := b.targets[cell.Column]; numeric[cell.Column] && (r.fault == nil || !b.options.KeepsBadData) {
				if err := marks[i].Check(b.notation, cell); err != nil && b.options.KeepsBadData {
					b.clashes[r.start+at] = err
				} else if err != nil {
					b.records = b.records[:n]
					return b.blame(err, r, i, new(cell.String()))
				}
			}
		}
	}
	return nil
}

// fromFolders returns the value that the folders of a file give each column, or NULL, and those that are to be rescued.
func (s *source) fromFolders(f file, cols []*plan.Column) (values []types.Value, strays []folderValue, _ error) {
	values = make([]types.Value, len(cols))
	for i, c := range cols {
		values[i] = types.NullOf(c.Type)
	}
	for _, v := range s.folderValues(f) {
		if v.text == "" {
			continue
		}
		i := slices.IndexFunc(cols, func(c *plan.Column) bool { return sameName(c.Name, v.column) })
		if i >= 0 {
			value, err := s.options.Notation().Parse(datafile.Cell{Text: v.text}, &cols[i].Type)
			if value.Type = cols[i].Type; err == nil {
				values[i] = value
				continue
			} else if s.bad.rescued == "" {
				return nil, nil, place{source: "a folder of " + f.location, column: cols[i].Name, text: new(v.text)}.blame(err)
			}
		}
		if s.bad.rescued != "" && i >= 0 {
			strays = append(strays, v)
		}
	}
	return values, strays, nil
}

func (b *textBlock) decode(chunk *engine.Chunk, bad *badRows) error {
	if b.options.Mode != datafile.FailFast || b.rescued >= 0 {
		return b.salvage(chunk, bad)
	}
	given, plain := make([]bool, len(b.cols)), b.notation.IsPlain()
	for row, r := range b.records {
		clear(given)
		chunk.SetInt(len(b.cols), row, b.start+r.line)
		for _, cell := range b.cells[r.start:r.end] {
			i := b.targets[cell.Column]
			if i < 0 {
				continue
			}
			if given[i] = true; plain && setPlain(chunk, i, row, cell.Text, &b.cols[i].Type) {
				continue
			}
			value, err := b.notation.Parse(cell, &b.cols[i].Type)
			if err != nil {
				return b.blame(err, r, i, new(cell.String()))
			}
			if err := b.set(chunk, i, row, r, &value); err != nil {
				return err
			}
		}
		for i := range given {
			if given[i] {
				continue
			}
			if err := b.set(chunk, i, row, r, &b.absent[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// set stores a value, unless the table is sure to refuse it.
func (b *textBlock) set(chunk *engine.Chunk, column, row int, r textRecord, value *types.Value) error {
	if value.Null && b.required[column] {
		return b.blame(nullViolation(b.table, b.cols[column].Name), r, column, nil)
	}
	if err := checkLength(value, &b.cols[column].Type); err != nil {
		return b.blame(err, r, column, new(value.Text))
	}
	chunk.Set(column, row, value)
	return nil
}

func (b *textBlock) blame(err error, r textRecord, column int, text *string) error {
	at := b.at(r.line)
	at.column, at.text = b.cols[column].Name, text
	return at.blame(err)
}
