package deltalog

import (
	"cmp"
	"slices"
	"strconv"
)

// maxDeletedShare is the share of deleted rows above which a file is worth rewriting even alone, as in Spark.
const maxDeletedShare = 0.05

// PlanCompaction groups the small files that match into bins, each to be rewritten as one file of at most targetSize bytes.
// A bin lies within one partition and lists its files oldest first. A nil match selects every file.
func PlanCompaction(s *Snapshot, match func(*Add) bool, targetSize int64) [][]*Add {
	var order []string
	partitions := map[string][]*Add{}
	for file := range s.Files() {
		if match != nil && !match(file) || file.Size >= targetSize && !file.hasManyDeleted() {
			continue
		}
		key := s.partitionKey(file)
		if partitions[key] == nil {
			order = append(order, key)
		}
		partitions[key] = append(partitions[key], file)
	}
	var bins [][]*Add
	for _, key := range order {
		files := partitions[key]
		slices.SortStableFunc(files, func(a, b *Add) int { return cmp.Compare(a.Size, b.Size) })
		for len(files) > 0 {
			n, size := 1, files[0].Size
			for ; n < len(files) && size+files[n].Size <= targetSize; n++ {
				size += files[n].Size
			}
			bin := files[:n:n]
			if files = files[n:]; n > 1 || bin[0].hasManyDeleted() {
				slices.SortFunc(bin, func(a, b *Add) int {
					return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), cmp.Compare(a.Path, b.Path))
				})
				bins = append(bins, bin)
			}
		}
	}
	return bins
}

func (s *Snapshot) partitionKey(file *Add) string {
	var key []byte
	for _, column := range s.metadata.PartitionColumns {
		key = strconv.AppendQuote(key, file.PartitionValues[s.Schema().Find(column).PhysicalName(s.ColumnMapping())])
	}
	return string(key)
}

func (a *Add) hasManyDeleted() bool {
	if a.DeletionVector == nil {
		return false
	}
	rows, _ := a.NumRecords()
	return float64(a.DeletionVector.Cardinality) > maxDeletedShare*float64(rows)
}
