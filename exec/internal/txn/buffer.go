package txn

import (
	"bytes"
	"os"

	"deltad/deltalog"
	"deltad/exec/internal/table"
)

// maxBuffered is how many bytes of rows a transaction keeps in memory for one table.
const maxBuffered = 4 << 20

// Append stages checked rows without writing them yet. They become files when anything but another Append needs the
// table, so they always come after its other changes and after the last savepoint.
func (tb *Table) Append(rows *table.Buffer, parameters deltalog.TextMap) error {
	if err := tb.checkAtomicity(); err != nil {
		return err
	}
	if tb.buffer == nil {
		tb.buffer, tb.bufferParameters = rows, parameters
	} else {
		tb.buffer.Merge(rows)
	}
	if tb.buffer.Size > maxBuffered {
		return tb.Flush()
	}
	return nil
}

// Flush turns the rows that Append took into staged files.
func (tb *Table) Flush() error {
	if tb.buffer == nil {
		return nil
	}
	change, err := tb.encode(tb.view, tb.buffer)
	if err == nil {
		err = tb.stage(change)
	}
	if err == nil {
		tb.buffer = nil
	}
	return err
}

// encode writes rows to scratch files, and returns the change that adds those to a table.
func (tb *Table) encode(s *deltalog.Snapshot, rows *table.Buffer) (Change, error) {
	change, fields := Change{Operation: "WRITE", Parameters: tb.bufferParameters}, table.NewScan(s).Fields
	var added []*deltalog.Add
	for _, p := range rows.Partitions {
		data, err := p.Encode(fields)
		if err != nil {
			return change, err
		}
		path, err := tb.txn.ScratchPath()
		if err != nil {
			return change, err
		}
		if err := os.WriteFile(path, data, 0o666); err != nil { //nolint:gosec // it becomes a data file, which other engines read
			return change, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return change, err
		}
		add, err := table.NewFile(s, bytes.NewReader(data), info, "", p.Values)
		if err != nil {
			return change, err
		}
		tb.Keep(add, path)
		add.DataChange = true
		added, change.Actions = append(added, add), append(change.Actions, add)
	}
	change.Metrics = table.OutputMetrics(added)
	return change, nil
}
