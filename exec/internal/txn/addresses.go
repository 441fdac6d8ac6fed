package txn

import (
	"maps"
	"math"
	"sync"
	"time"

	"deltad/deltalog"
)

// A row's ctid is its place in a file, after the first address of that file. The server gives each file its addresses when
// it is first asked, and never gives those to another. So a ctid finds the row that it was read from, or none.

const (
	// RowsPerBlock is how many rows share the first number of a ctid.
	RowsPerBlock = 1<<16 - 1
	// addressLife is how long a file that nobody asks about keeps its addresses.
	addressLife = 24 * time.Hour
)

type addresses struct {
	mu     sync.Mutex
	byFile map[string]fileAddress
	blocks int64
	pruned time.Time
}

type fileAddress struct {
	block int64
	asked time.Time
}

// Addresses returns the first address of each of some files, of which any may be nil.
func (tb *Table) Addresses(files []*deltalog.Add) []int64 {
	tb.addressed = true
	a, now := &tb.shared.addresses, time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byFile == nil {
		a.byFile = map[string]fileAddress{}
	}
	first := make([]int64, len(files))
	for i, add := range files {
		if add == nil {
			continue
		}
		address, known := a.byFile[add.Path]
		if !known {
			rows, counted := add.NumRecords()
			if !counted {
				rows = math.MaxInt32
			}
			address.block, a.blocks = a.blocks, a.blocks+rows/RowsPerBlock+1
		}
		a.byFile[add.Path], first[i] = fileAddress{address.block, now}, address.block<<16
	}
	if now.Sub(a.pruned) > addressLife {
		a.pruned = now
		maps.DeleteFunc(a.byFile, func(_ string, f fileAddress) bool { return now.Sub(f.asked) > addressLife })
	}
	return first
}

// IsAddressed reports whether the transaction has read a ctid of the table. Its rows must then stay in their files until it ends.
func (tb *Table) IsAddressed() bool { return tb.addressed }

// Marked returns the files to which the transaction has given deletion vectors.
func (tb *Table) Marked() (files []*deltalog.Add) {
	marked := map[string]bool{}
	for _, action := range tb.actions() {
		if add, ok := action.(*deltalog.Add); ok && add.DeletionVector != nil {
			marked[add.Path] = true
		}
	}
	for add := range tb.view.Files() {
		if marked[add.Path] {
			files = append(files, add)
		}
	}
	return files
}
