package document

import (
	"errors"
	"slices"
	"strconv"

	"deltad/internal/sql/jsonpath"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The SQLSTATEs of paths.
const (
	invalidDatetime  sqlerr.Code = "22031"
	invalidSubscript sqlerr.Code = "22033"
	notNumeric       sqlerr.Code = "22036"
	notSingle        sqlerr.Code = "22038"
	arrayNotFound    sqlerr.Code = "22039"
	memberNotFound   sqlerr.Code = "2203A"
	numberNotFound   sqlerr.Code = "2203B"
	objectNotFound   sqlerr.Code = "2203C"
)

// Query is a path applied to jsonb.
type Query struct {
	Path       *jsonpath.Path
	Root, Vars Doc
	// Silent ends the search, without an error, where the document does not fit the path.
	Silent bool
}

// misfitError is a failure that a predicate takes for unknown, and that Silent suppresses.
type misfitError struct{ error }

func misfit(code sqlerr.Code, format string, args ...any) error {
	return misfitError{sqlerr.New(code, format, args...)}
}

// errFound ends a search that needs only one item.
var errFound = errors.New("found")

// item is a value that a path yields.
type item struct {
	Doc
	moment *moment // set by .datetime()
}

// search is the state of an evaluation at some node.
type search struct {
	*Query
	current item
	// size is that of the array whose subscript is being computed.
	size int
	// lenient passes over what lacks the structure that a step needs.
	lenient bool
	// objects numbers those that .keyvalue() has seen.
	objects map[Doc]int
}

type sink func(item) error

// run reports whether the search came to its end.
func (q *Query) run(work func(search) error) (complete bool, _ error) {
	if q.Vars.Kind() != Object {
		return false, invalid(`"vars" argument is not an object`)
	}
	err := work(search{Query: q, lenient: !q.Path.Strict, objects: map[Doc]int{q.Root: 0}})
	if m, ok := errors.AsType[misfitError](err); ok && q.Silent {
		return false, nil
	} else if ok {
		return false, m.error
	}
	return err == nil, err
}

// All returns the items that the path yields, and whether none is missing for an error that was suppressed.
func (q *Query) All() (found []Doc, complete bool, err error) {
	complete, err = q.run(func(s search) error {
		items, err := s.collect(q.Path.Start, false)
		for _, it := range items {
			found = append(found, it.Doc)
		}
		return err
	})
	return found, complete, err
}

// Exists reports whether the path yields anything, if that is known.
func (q *Query) Exists() (exists, known bool, err error) {
	known, err = q.run(func(s search) (err error) {
		exists, err = s.yieldsAny(q.Path.Start)
		return err
	})
	return exists, known, err
}

// Match returns the value of a path that is a predicate, if that is known.
func (q *Query) Match() (holds, known bool, _ error) {
	found, _, err := q.All()
	switch {
	case err != nil:
	case len(found) == 1 && (found[0].Kind() == Boolean || found[0] == Null):
		return found[0] == "true", found[0] != Null, nil
	case !q.Silent:
		err = sqlerr.New(notSingle, "single boolean result is expected")
	}
	return false, false, err
}

func (s search) yieldsAny(n *jsonpath.Node) (found bool, _ error) {
	err := s.apply(n, item{}, false, func(item) error {
		if found = true; s.Path.Strict { // a later error still counts
			return nil
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return found, err
}

// collect returns what an operand yields. With unwrap, a lax path takes an array for its elements.
func (s search) collect(n *jsonpath.Node, unwrap bool) (items []item, _ error) {
	const itemSize = 32
	size := 0
	keep := func(it item) error {
		if items, size = append(items, it), size+itemSize+len(it.Doc); size > types.MaxValueSize {
			return types.ErrTooLarge()
		}
		return nil
	}
	err := s.apply(n, item{}, false, func(it item) error {
		if unwrap && !s.Path.Strict && it.Kind() == Array {
			return it.each(keep)
		}
		return keep(it)
	})
	return items, err
}

func (it item) each(yield sink) error {
	for m := range it.Members {
		if err := yield(item{Doc: m.Value}); err != nil {
			return err
		}
	}
	return nil
}

func (s search) lacks(code sqlerr.Code, format string, args ...any) error {
	if s.lenient {
		return nil
	}
	return misfit(code, format, args...)
}

func unwraps(n *jsonpath.Node) bool {
	return n.Op == jsonpath.Key || n.Op == jsonpath.AnyKey || n.Op == jsonpath.Filter || n.Op == jsonpath.Method && n.Text != "type" && n.Text != "size"
}

// apply yields what a node, and those after it, make of an item. The first node of an operand ignores the item.
func (s search) apply(n *jsonpath.Node, it item, unwrap bool, yield sink) error {
	if unwrap && it.Kind() == Array && unwraps(n) {
		return it.each(func(element item) error { return s.apply(n, element, false, yield) })
	}
	next := yield
	if after := s; n.Next != nil {
		after.lenient = s.lenient || n.Op == jsonpath.Descend
		next = func(it item) error { return after.apply(n.Next, it, !s.Path.Strict, yield) }
	}
	switch n.Op {
	case jsonpath.Literal:
		return next(item{Doc: Doc(n.Text)})
	case jsonpath.Root:
		return next(item{Doc: s.Root})
	case jsonpath.Current:
		return next(s.current)
	case jsonpath.Last:
		return next(item{Doc: Doc(strconv.Itoa(s.size - 1))})
	case jsonpath.Variable:
		if value, ok := s.Vars.Field(n.Text); ok {
			return next(item{Doc: value})
		}
		return sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, n.Text)
	case jsonpath.Key, jsonpath.AnyKey:
		return s.members(n, it, next)
	case jsonpath.Elements, jsonpath.AnyElement:
		return s.elements(n, it, next)
	case jsonpath.Descend:
		return descend(it, 0, n.Levels, next)
	case jsonpath.Method:
		return s.method(n.Text, it, next)
	case jsonpath.Filter:
		s.current = it
		if verdict, err := s.test(n.Args[0]); verdict != isTrue {
			return err
		}
		return next(it)
	default:
	}
	if !n.IsPredicate() {
		return s.arithmetic(n, next)
	}
	verdict, err := s.test(n)
	if err != nil {
		return err
	}
	return next(item{Doc: [...]Doc{isFalse: "false", isUnknown: Null, isTrue: "true"}[verdict]})
}

func (s search) members(n *jsonpath.Node, it item, next sink) error {
	switch {
	case it.Kind() != Object && n.Op == jsonpath.AnyKey:
		return s.lacks(objectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	case it.Kind() != Object:
		return s.lacks(memberNotFound, "jsonpath member accessor can only be applied to an object")
	case n.Op == jsonpath.AnyKey:
		return it.each(next)
	}
	if value, ok := it.Field(n.Text); ok {
		return next(item{Doc: value})
	}
	return s.lacks(memberNotFound, `JSON object does not contain key "%s"`, n.Text)
}

func (s search) elements(n *jsonpath.Node, it item, next sink) error {
	all := []item{it}
	if it.Kind() == Array {
		all = nil
		for m := range it.Members {
			all = append(all, item{Doc: m.Value})
		}
	} else if s.Path.Strict {
		return s.lacks(arrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	yieldAll := func(items []item) (err error) {
		for i := 0; i < len(items) && err == nil; i++ {
			err = next(items[i])
		}
		return err
	}
	if s.size = len(all); n.Op == jsonpath.AnyElement {
		return yieldAll(all)
	}
	for ends := range slices.Chunk(n.Args, 2) {
		from, err := s.subscript(ends[0])
		to := from
		if err == nil && ends[1] != nil {
			to, err = s.subscript(ends[1])
		}
		if err == nil && (from < 0 || from > to || to >= len(all)) {
			err = s.lacks(invalidSubscript, "jsonpath array subscript is out of bounds")
		}
		if from, to = max(from, 0), min(to, len(all)-1); err == nil && from <= to {
			err = yieldAll(all[from : to+1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s search) subscript(n *jsonpath.Node) (int, error) {
	items, err := s.collect(n, false)
	if err != nil {
		return 0, err
	} else if len(items) != 1 || items[0].Kind() != Number {
		return 0, misfit(invalidSubscript, "jsonpath array subscript is not a single numeric value")
	}
	i, err := strconv.ParseInt(items[0].number().Truncate(0).String(), 10, 32)
	if err != nil {
		return 0, misfit(invalidSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(i), nil
}

// descend yields the values at some levels, each before those within it. The last level alone is all the scalars within.
func descend(it item, level int, levels [2]int, next sink) error {
	if level >= levels[0] || levels[0] == jsonpath.Deepest && levels[1] == jsonpath.Deepest && level > 0 && it.isScalar() {
		if err := next(it); err != nil {
			return err
		}
	}
	if level >= levels[1] {
		return nil
	}
	return it.each(func(part item) error { return descend(part, level+1, levels, next) })
}
