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
	if err := tb.checkCompany(); err != nil {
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
	change, fields := Change{Operation: "WRITE", Parameters: tb.bufferParameters}, table.NewScan(tb.view).Fields
	var added []*deltalog.Add
	for _, p := range tb.buffer.Partitions {
		data, err := p.Encode(fields)
		if err != nil {
			return err
		}
		path, err := tb.txn.ScratchPath()
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o666); err != nil { //nolint:gosec // it becomes a data file, which other engines read
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		add, err := table.NewFile(tb.view, bytes.NewReader(data), info, "", p.Values)
		if err != nil {
			return err
		}
		tb.Keep(add, path)
		add.DataChange = true
		added, change.Actions = append(added, add), append(change.Actions, add)
	}
	change.Metrics = table.OutputMetrics(added)
	err := tb.stage(change)
	if err == nil {
		tb.buffer = nil
	}
	return err
}
