package deltalog

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"
)

// Matcher returns a function that reports whether a file may hold a row that satisfies the predicate.
// It goes by partition values and statistics, and says yes whenever they leave any doubt.
func (s *Snapshot) Matcher(p Predicate) func(*Add) bool { return s.filter(p).matches }

// fileFilter is a predicate made ready for one snapshot.
type fileFilter struct {
	matches func(*Add) bool
	// narrow, unless it is nil, returns blocks that hold all the files of an index that match.
	narrow func(*fileIndex) []*fileBlock
}

var anyFile = fileFilter{matches: func(*Add) bool { return true }}

func (s *Snapshot) filter(p Predicate) fileFilter {
	if p == nil {
		return anyFile
	}
	return p.compile(s)
}

// filters compiles predicates, and also returns those that can use an index.
func (s *Snapshot) filters(parts []Predicate) (all, narrowing []fileFilter) {
	for _, part := range parts {
		f := s.filter(part)
		if all = append(all, f); f.narrow != nil {
			narrowing = append(narrowing, f)
		}
	}
	return all, narrowing
}

func (p And) compile(s *Snapshot) fileFilter {
	parts, narrowing := s.filters(p)
	f := fileFilter{matches: func(a *Add) bool {
		return !slices.ContainsFunc(parts, func(part fileFilter) bool { return !part.matches(a) })
	}}
	if len(narrowing) > 0 {
		f.narrow = func(x *fileIndex) []*fileBlock {
			const fewBlocks = 16 // not worth indexing another column for
			fewest := narrowing[0].narrow(x)
			for i := 1; i < len(narrowing) && len(fewest) > fewBlocks; i++ {
				if blocks := narrowing[i].narrow(x); len(blocks) < len(fewest) {
					fewest = blocks
				}
			}
			return fewest
		}
	}
	return f
}

func (p Or) compile(s *Snapshot) fileFilter {
	parts, narrowing := s.filters(p)
	f := fileFilter{matches: func(a *Add) bool {
		return slices.ContainsFunc(parts, func(part fileFilter) bool { return part.matches(a) })
	}}
	if len(narrowing) == len(parts) {
		f.narrow = func(x *fileIndex) (blocks []*fileBlock) {
			for _, part := range parts {
				blocks = append(blocks, part.narrow(x)...)
			}
			return blocks
		}
	}
	return f
}

func (p Compare) compile(s *Snapshot) fileFilter {
	return s.onColumn(p.Column, func(r *valueRange) bool { return r.mayHold(p.Op, &p.Value) })
}

func (p In) compile(s *Snapshot) fileFilter {
	sorted := p.sorted()
	return s.onColumn(p.Column, func(r *valueRange) bool {
		if sorted != nil && r.low.kind != Double { // only the least value that is not below the range can decide
			i := sort.Search(len(sorted), func(i int) bool {
				order, ok := r.low.compare(&sorted[i])
				return !ok || order <= 0
			})
			return i < len(sorted) && r.mayHold(Equal, &sorted[i])
		}
		for i := range p.Values {
			if r.mayHold(Equal, &p.Values[i]) {
				return true
			}
		}
		return false
	})
}

// sorted returns the values in order, or nil if they have none.
func (p In) sorted() []Value {
	if slices.ContainsFunc(p.Values, func(v Value) bool { return v.kind != p.Values[0].kind || v.kind == Double || v.kind == "" }) {
		return nil
	}
	return slices.SortedFunc(slices.Values(p.Values), func(a, b Value) int {
		order, _ := a.compare(&b)
		return order
	})
}

// Until is p until ctx ends, and then holds for every file. So a long predicate over many files can be given up.
func Until(ctx context.Context, p Predicate) Predicate { return until{ctx.Err, p} }

type until struct {
	ended func() error
	Predicate
}

func (p until) compile(s *Snapshot) fileFilter {
	f := s.filter(p.Predicate)
	return fileFilter{narrow: f.narrow, matches: func(a *Add) bool { return p.ended() != nil || f.matches(a) }}
}

func (p IsNull) compile(s *Snapshot) fileFilter {
	return s.onColumn(p.Column, func(r *valueRange) bool { return !r.noNulls })
}

func (p IsNotNull) compile(s *Snapshot) fileFilter {
	return s.onColumn(p.Column, func(r *valueRange) bool { return !r.allNull })
}

// valueRange is what is certain about one column of one file. Its zero value says nothing.
type valueRange struct {
	low, high        Value
	noNulls, allNull bool
}

func (r *valueRange) mayHold(op Op, v *Value) bool {
	if r.allNull {
		return false
	}
	// Against a float column, any number is compared as a float.
	if r.low.kind == Double && v.kind == Long {
		v = new(FloatValue(float64(v.i)))
	} else if r.low.kind == Double && v.kind == Decimal {
		v = new(FloatValue(v.d.InexactFloat64()))
	}
	low, hasLow := r.low.compare(v)
	high, hasHigh := r.high.compare(v)
	switch op {
	case Equal:
		return (!hasLow || low <= 0) && (!hasHigh || high >= 0)
	case NotEqual:
		return !hasLow || !hasHigh || low != 0 || high != 0
	case Less:
		return !hasLow || low < 0
	case LessOrEqual:
		return !hasLow || low <= 0
	case Greater:
		return !hasHigh || high > 0
	case GreaterOrEqual:
		return !hasHigh || high >= 0
	default:
		return true
	}
}

func (s *Snapshot) onColumn(path []string, may func(*valueRange) bool) fileFilter {
	field := s.Schema().Find(path...)
	if field == nil || field.Type.Kind.nested() || field.Type.Kind == Void {
		return anyFile
	}
	column := &statsColumn{typ: field.Type}
	for i := range path {
		column.path = append(column.path, s.Schema().Find(path[:i+1]...).PhysicalName(s.ColumnMapping()))
	}
	column.partition = len(path) == 1 && s.isPartitionColumn(field.Name)
	column.key = fmt.Sprintf("%q %s %d %t", column.path, field.Type.Kind, field.Type.Precision, column.partition)
	return fileFilter{
		matches: func(a *Add) bool { return may(column.cached(a)) },
		narrow:  func(x *fileIndex) []*fileBlock { return x.search(column, may) },
	}
}

func (c *statsColumn) parsePartition(text string) valueRange {
	if text == nullPartition {
		return valueRange{}
	}
	if text == "" {
		return valueRange{allNull: true}
	}
	v := parseValue(c.typ.Kind, text)
	if v.kind == Double {
		return valueRange{low: loosenFloat(v, -1), high: loosenFloat(v, 1), noNulls: true}
	}
	return valueRange{low: v, high: v, noNulls: true}
}

type statsColumn struct {
	path      []string // physical names
	typ       Type
	key       string
	partition bool
}

// statsCache is a list of the ranges worked out for a file, one for each column that some filter has used.
type statsCache struct {
	head atomic.Pointer[cachedRange]
}

type cachedRange struct {
	key, text string // the text too, since a copy of an Add shares its cache
	valueRange
	next *cachedRange
}

// text returns what the log says of the column in a file.
func (c *statsColumn) text(a *Add) string {
	if !c.partition {
		return a.Stats
	}
	if text, ok := a.PartitionValues[c.path[0]]; ok {
		return text
	}
	return nullPartition
}

func (c *statsColumn) read(a *Add) valueRange {
	if c.partition {
		return c.parsePartition(c.text(a))
	}
	return c.parse(a.Stats)
}

func (c *statsColumn) cached(a *Add) *valueRange {
	if a.parsed == nil {
		return new(c.read(a))
	}
	text := c.text(a)
	head := a.parsed.head.Load()
	for known := head; known != nil; known = known.next {
		if known.key == c.key && known.text == text {
			return &known.valueRange
		}
	}
	known := &cachedRange{c.key, text, c.read(a), head}
	a.parsed.head.CompareAndSwap(head, known)
	return &known.valueRange
}

// parse uses null counts only at 0 and at the number of rows, where they hold even if a deletion vector has made the bounds loose.
func (c *statsColumn) parse(stats string) valueRange {
	var rows, nulls, low, high string
	r := statsReader{text: stats}
	for more := r.enter('{', '}'); more; more = r.more('}') {
		switch r.name() {
		case numRecords:
			rows = r.find(nil)
		case nullCount:
			nulls = r.find(c.path)
		case minValues:
			low = r.find(c.path)
		case maxValues:
			high = r.find(c.path)
		default:
			r.find(nil)
		}
	}
	if !r.ended() {
		return valueRange{}
	}
	n := count(nulls)
	return valueRange{low: c.bound(low, -1), high: c.bound(high, 1), noNulls: n == 0, allNull: n >= 0 && n == count(rows)}
}

// bound reads a minimum (direction -1) or a maximum (1), and moves it outwards by as much as any writer is known to be off.
func (c *statsColumn) bound(text string, direction int64) Value {
	if strings.HasPrefix(text, `"`) {
		text = unquote(text)
	} else if c.typ.Kind == String {
		return Value{}
	}
	v := parseValue(c.typ.Kind, text)
	if v.kind == Date && v.isAncient() {
		v.i += direction * calendarDrift
	} else if v.isAncient() {
		v.i += direction * calendarDrift * secondsPerDay * 1e6
	}
	switch v.kind {
	case String:
		// A string may have been cut, and then marked with a character that is not always the highest.
		if v.s = strings.TrimRight(v.s, "\x7f\uFFFD\U0010FFFF"); direction > 0 {
			v.s += "\xff"
		}
	case Double:
		if direction > 0 {
			return Value{} // NaN is the highest value, and many writers leave it out
		}
		return loosenFloat(v, direction)
	case Decimal:
		if c.typ.Precision > 15 { // some writers pass it through a float
			v.d = v.d.Add(v.d.Abs().Mul(decimal.New(direction, -14)))
		}
	case Timestamp:
		slack := time.Millisecond
		if strings.ContainsAny(text[len(time.DateOnly):], "+-") {
			slack += time.Minute // the seconds of a historic zone's offset are not written
		}
		v.i += direction * slack.Microseconds()
	default:
	}
	return v
}

// calendarDrift is the most days by which, since the year 1, Spark's legacy calendar and its zones have differed from ours.
const calendarDrift = 11

// isAncient is true for the dates and times that a file in that calendar has otherwise.
func (v Value) isAncient() bool {
	const firstGregorianDay, year1900 = -141427, -2208988800 * 1e6
	return v.kind == Date && v.i < firstGregorianDay || v.kind == Timestamp && v.i < year1900
}

// loosenFloat covers the difference between a float32, its shortest text and the float64 of either.
func loosenFloat(v Value, direction int64) Value {
	return FloatValue(v.f + float64(direction)*(math.Abs(v.f)*1e-6+2*math.SmallestNonzeroFloat32))
}

// count returns a negative number for anything but a count.
func count(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// NumRecords returns the number of rows in the data file, if the statistics give it.
func (a *Add) NumRecords() (int64, bool) {
	n := count(gjson.Get(a.Stats, numRecords).Raw)
	return max(n, 0), n >= 0
}

// LiveRecords is NumRecords without the rows that the deletion vector deletes.
func (a *Add) LiveRecords() (int64, bool) {
	n, ok := a.NumRecords()
	if ok && a.DeletionVector != nil {
		n -= a.DeletionVector.Cardinality
	}
	return n, ok
}
