package pgcatalog

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"deltad/internal/sql/types"
)

// cell is a value as text that the engine can cast to its type. An array is JSON.
type cell struct {
	text string
	set  bool
}

// row gives the cells of a row by the names of their columns. A cell that it leaves unset is NULL or, in a column
// that cannot be NULL, zero, false or empty.
type row func(column string) cell

var null cell

func text(s string) cell { return cell{s, true} }

// optional is NULL for the empty string.
func optional(s string) cell { return cell{s, s != ""} }

func number[N ~int | ~int16 | ~int32 | ~int64 | ~uint32](n N) cell {
	return text(strconv.FormatInt(int64(n), 10))
}

func flag(b bool) cell { return text(strconv.FormatBool(b)) }

func either(b bool, yes, no string) cell {
	if b {
		return text(yes)
	}
	return text(no)
}

func yesNo(b bool) cell { return either(b, "YES", "NO") }

// when is c if b holds, and else NULL.
func when(b bool, c cell) cell {
	if b {
		return c
	}
	return null
}

func instant(t time.Time) cell { return when(!t.IsZero(), text(t.UTC().Format(time.RFC3339Nano))) }

func array[E int | oid | string](elems []E) cell {
	encoded, _ := json.Marshal(append([]E{}, elems...)) // numbers and strings cannot fail
	return text(string(encoded))
}

// arrayText is the result of a function that returns an array.
func arrayText(elems []string) cell {
	quoted := make([]string, len(elems))
	for i, elem := range elems {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(elem) + `"`
	}
	return text("{" + strings.Join(quoted, ",") + "}")
}

func reg(id oid, name string) cell { return text(types.RegText(uint32(id), name)) }

func zeroOf(t types.Type) cell {
	switch {
	case t.Kind == types.Bool:
		return flag(false)
	case t.IsNumeric():
		return number(0)
	case t.Kind == types.Array:
		return text("[]")
	case t.Kind == types.Reg:
		return reg(0, "-")
	}
	return text("")
}

// atoi reads a number that the engine or a data file wrote.
func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// record is a row whose cells are all known.
type record map[string]cell

func (r record) row(column string) cell { return r[column] }

// each makes a row for every item.
func each[T any](items []T, cells func(item T, column string) cell) []row {
	rows := make([]row, len(items))
	for i, item := range items {
		rows[i] = func(column string) cell { return cells(item, column) }
	}
	return rows
}
