package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/internal/sql/plan"
)

func TestAPlanIsWeighedByTheValuesThatItReads(t *testing.T) {
	scan := &plan.Scan{Files: []plan.ScanFile{{Rows: heavyValues / 8}, {Rows: heavyValues / 8}}}
	for range 8 {
		scan.Fields = append(scan.Fields, plan.ScanField{Column: new(plan.Column)})
	}
	weigh := func(n plan.Node) bool {
		plan.MarkUnread(n)
		return isHeavy(n)
	}
	narrow, _ := plan.CountRows(scan, scan.Columns()[:3]...)
	wide, _ := plan.CountRows(scan, scan.Columns()[:4]...)
	assert.False(t, weigh(narrow))
	assert.True(t, weigh(wide))
	assert.True(t, weigh(&plan.Stored{Cols: scan.Columns(), Rows: heavyValues / 8}))
	assert.True(t, onlyStreams(plan.First(plan.Pick(scan, scan.Columns()...))))
	assert.False(t, onlyStreams(plan.First(wide)))
}
