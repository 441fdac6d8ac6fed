package scan

import (
	"strings"

	"deltad/internal/sql/plan"
)

// columnSet is top-level columns of data files. It errs towards too many, since the engine must never meet a hole.
type columnSet struct {
	names map[string]bool // in lower case, as the engine ignores case
	ids   map[int64]bool
}

// add takes in the columns that a scan reads, and reports whether any is new.
func (c *columnSet) add(scan *plan.Scan) bool {
	if c.names == nil {
		c.names, c.ids = map[string]bool{}, map[int64]bool{}
	}
	before := len(c.names) + len(c.ids)
	for _, f := range scan.Fields {
		if f.Unread || f.Partition {
			continue
		}
		if c.names[strings.ToLower(f.Name)] = true; scan.ByID {
			c.ids[f.ID], c.ids[0] = true, true // 0 is a column without an id
		}
	}
	if t := scan.Tracking; t != nil {
		c.names[strings.ToLower(t.ID.Name)], c.names[strings.ToLower(t.Version.Name)] = true, true
	}
	return len(c.names)+len(c.ids) > before
}

func (c *columnSet) has(name string, id int64) bool {
	return c.ids[id] || c.names[strings.ToLower(name)]
}
