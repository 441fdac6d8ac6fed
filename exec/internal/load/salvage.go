package load

import (
	"cmp"
	"fmt"
	"strings"

	"deltad/internal/datafile"
	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// salvagedRow is a row that is read whole before any of it is stored.
type salvagedRow struct {
	slots []slot
	// fault makes the row malformed. rescued has the members of its rescued data, and misfit the first reason for them.
	fault, misfit error
	rescued       []string
}

// slot holds a column's value in one of two forms, or none.
type slot struct {
	given, isPlain bool
	plain          plain
	value          types.Value
}

func member(name, value string) string { return datafile.Quote(name) + ":" + value }

// salvage is decode for the loads that go past bad data.
func (b *textBlock) salvage(chunk *engine.Chunk, bad *badRows) error {
	row := &salvagedRow{slots: make([]slot, len(b.cols))}
	for n, r := range b.records {
		if err := b.readRow(row, r); err != nil {
			return err
		}
		switch {
		case row.fault != nil && b.options.Mode == datafile.FailFast:
			return row.fault
		case row.fault != nil && b.options.Mode == datafile.DropMalformed:
			if bad.add(badRows{skipped: 1, first: row.fault}); b.logs {
				bad.records = append(bad.records, badRecord{Path: b.location, Record: new(r.text), Reason: datafile.Storable(row.fault.Error())})
			}
			continue
		case row.fault != nil:
			bad.add(badRows{mended: 1, first: row.fault})
		case row.rescued != nil:
			bad.add(badRows{rescued: 1, firstRescued: row.misfit})
		}
		if row.fault != nil || row.rescued != nil {
			b.keepBadData(row, r)
		}
		if err := b.store(chunk, n-bad.skipped, row, r); err != nil {
			return err
		}
	}
	return nil
}

func (b *textBlock) readRow(row *salvagedRow, r textRecord) error {
	for i := range row.slots {
		row.slots[i].given = false
	}
	row.fault, row.misfit, row.rescued = r.fault, nil, nil
	for _, v := range b.strays {
		b.rescue(row, r, v.column, datafile.Quote(v.text), nil)
	}
	isPlain := b.notation.IsPlain()
	for at := r.start; at < r.end; at++ {
		cell := b.cells[at]
		i := b.targets[cell.Column]
		if i < 0 && b.rescued >= 0 {
			b.rescue(row, r, b.names[cell.Column], cell.JSON(), nil)
		}
		if i < 0 || row.fault != nil && b.options.Mode == datafile.DropMalformed {
			continue
		}
		s, t, notation := &row.slots[i], &b.cols[i].Type, b.notation
		err := b.clashes[at]
		if isPlain && err == nil && (!b.exact[i] || !strings.HasPrefix(cell.Text, "0")) { // it may be a code
			if s.plain, s.isPlain = readPlain(cell.Text, t); s.isPlain {
				s.given = true
				continue
			}
		}
		if b.exact[i] {
			notation = notation.Exact()
		}
		if s.isPlain = false; err == nil {
			s.value, err = notation.Parse(cell, t)
			s.given = err == nil || s.value.Elems != nil
		}
		if s.given && b.options.KeepsBadData && !b.bad(i) {
			if long := checkLength(&s.value, t); long != nil {
				s.given, err, t = false, long, &types.Type{} // and all of it is unread
			}
		}
		switch {
		case err == nil:
		case b.rescued >= 0:
			b.rescue(row, r, b.cols[i].Name, notation.Unread(cell, t), b.blame(err, r, i, new(cell.String())))
		case b.options.KeepsBadData || b.options.Mode.Forgives(err):
			row.fault = cmp.Or(row.fault, b.blame(err, r, i, new(cell.String())))
		default:
			return b.blame(err, r, i, new(cell.String()))
		}
	}
	return nil
}

// bad is true for the columns of bad data.
func (b *textBlock) bad(column int) bool { return column == b.rescued || column == b.corrupt }

// rescue keeps a value, which is JSON. Without a cause, there is no column for it.
func (b *textBlock) rescue(row *salvagedRow, r textRecord, name, value string, cause error) {
	row.rescued = append(row.rescued, member(name, value))
	if row.misfit = cmp.Or(row.misfit, cause); row.misfit == nil {
		row.misfit = fmt.Errorf("no column takes the value of %q (%s)", name, b.at(r.line))
	}
}

// keepBadData fills the columns for bad data. Without a column of its own, the text of a malformed row is rescued.
func (b *textBlock) keepBadData(row *salvagedRow, r textRecord) {
	if row.fault != nil && b.corrupt >= 0 {
		row.slots[b.corrupt] = slot{given: true, value: types.TextValue(datafile.Storable(r.text))}
	} else if row.fault != nil {
		row.rescued = append(row.rescued, member(corruptRecord, datafile.Quote(r.text)))
	}
	if b.rescued < 0 || row.rescued == nil {
		return
	}
	if own := row.slots[b.rescued]; own.given && own.isPlain { // the file has such a column too
		row.rescued = append(row.rescued, member(b.cols[b.rescued].Name, datafile.Quote(own.plain.text)))
	} else if own.given {
		row.rescued = append(row.rescued, member(b.cols[b.rescued].Name, datafile.Quote(own.value.Text)))
	}
	members := append(row.rescued, member(filePathKey, datafile.Quote(b.location))) //nolint:gocritic // the row is done with
	row.slots[b.rescued] = slot{given: true, value: types.TextValue("{" + strings.Join(members, ",") + "}")}
}

// filePathKey names the file in rescued data.
const filePathKey = "_file_path"

func (b *textBlock) store(chunk *engine.Chunk, n int, row *salvagedRow, r textRecord) error {
	chunk.SetInt(len(b.cols), n, b.start+r.line)
	for i := range row.slots {
		s, value := &row.slots[i], &b.absent[i]
		if s.given && s.isPlain {
			s.plain.set(chunk, i, n)
			continue
		} else if s.given {
			value = &s.value
		}
		if err := b.set(chunk, i, n, r, value); err != nil {
			return err
		}
	}
	return nil
}
