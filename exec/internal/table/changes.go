package table

import (
	"maps"
	"strconv"
	"time"

	"deltad/deltalog"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// AsChanges gives a scan the columns of the change data feed, and returns what it is to read: the files that have the type of
// change as a column, or else the others. What is the same for a whole file is given to the scan as its partition values.
func AsChanges(scan *plan.Scan, files []deltalog.ChangeFile, typed bool) []*deltalog.Add {
	adds := []*deltalog.Add{}
	for _, f := range files {
		if typed == (f.Type == "") {
			add := *f.File
			add.PartitionValues = deltalog.PartitionValues{
				deltalog.ChangeTypeColumn: f.Type, deltalog.CommitVersionColumn: strconv.FormatInt(f.Version, 10),
				deltalog.CommitTimestampColumn: f.Timestamp.Format(time.RFC3339Nano),
			}
			maps.Copy(add.PartitionValues, f.File.PartitionValues)
			adds = append(adds, &add)
		}
	}
	scan.ByID = scan.ByID && !typed // the type of change has no id
	for _, f := range []plan.ScanField{
		ExtraField(deltalog.ChangeTypeColumn, types.Text), ExtraField(deltalog.CommitVersionColumn, types.BigInt),
		ExtraField(deltalog.CommitTimestampColumn, types.TimestampTZ),
	} {
		f.Partition = !typed || f.Name != deltalog.ChangeTypeColumn
		scan.Fields = append(scan.Fields, f)
	}
	return adds
}
