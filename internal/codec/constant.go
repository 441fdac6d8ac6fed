package codec

import "deltad/internal/sql/types"

// IntervalText writes a constant interval as a result has it.
func IntervalText(v types.Value) string { return string(appendInterval(nil, v.Months, v.Days, v.Int)) }
