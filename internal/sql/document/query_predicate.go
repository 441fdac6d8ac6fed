package document

import (
	"cmp"
	"errors"
	"strings"

	"deltad/internal/sql/jsonpath"
	"deltad/internal/sqlerr"
)

// truth is the value of a predicate. In this order AND is the least and OR the greatest.
type truth int8

const (
	isFalse truth = iota
	isUnknown
	isTrue
)

func truthOf(holds bool) truth {
	if holds {
		return isTrue
	}
	return isFalse
}

// test evaluates a predicate.
func (s search) test(n *jsonpath.Node) (truth, error) {
	verdict, err := s.decide(n)
	if _, ok := errors.AsType[misfitError](err); ok {
		return isUnknown, nil
	} else if err != nil {
		return isUnknown, err
	}
	return verdict, nil
}

func (s search) decide(n *jsonpath.Node) (truth, error) {
	switch n.Op {
	case jsonpath.And, jsonpath.Or:
		left, err := s.test(n.Args[0])
		if err != nil || left == truthOf(n.Op == jsonpath.Or) {
			return left, err
		}
		right, err := s.test(n.Args[1])
		if n.Op == jsonpath.Or {
			return max(left, right), err
		}
		return min(left, right), err
	case jsonpath.Not:
		verdict, err := s.test(n.Args[0])
		return isTrue - verdict, err
	case jsonpath.IsUnknown:
		verdict, err := s.test(n.Args[0])
		return truthOf(verdict == isUnknown), err
	case jsonpath.Exists:
		found, err := s.yieldsAny(n.Args[0])
		return truthOf(found), err
	default:
		return s.anyPair(n)
	}
}

// anyPair is true if a pair of the operands' items is. A strict path also needs all pairs to be comparable.
func (s search) anyPair(n *jsonpath.Node) (verdict truth, _ error) {
	left, err := s.collect(n.Args[0], true)
	right := []item{{}}
	if err == nil && len(n.Args) > 1 {
		right, err = s.collect(n.Args[1], n.Op != jsonpath.StartsWith)
	}
	if err != nil {
		return isUnknown, err
	}
	for _, a := range left {
		for _, b := range right {
			one, err := testPair(n, a, b)
			if err != nil || s.Path.Strict && one == isUnknown || !s.Path.Strict && one == isTrue {
				return one, err
			}
			verdict = max(verdict, one)
		}
	}
	return verdict, nil
}

func testPair(n *jsonpath.Node, a, b item) (truth, error) {
	x, _ := a.Text()
	y, _ := b.Text()
	var order int
	switch kind := a.kind(); {
	case n.Op == jsonpath.LikeRegex && kind == String:
		return truthOf(n.Pattern.MatchString(x)), nil
	case n.Op == jsonpath.StartsWith && kind == String && b.kind() == String:
		return truthOf(strings.HasPrefix(x, y)), nil
	case n.Op == jsonpath.LikeRegex, n.Op == jsonpath.StartsWith:
		return isUnknown, nil
	case a.moment != nil && b.moment != nil && a.moment.isClock() == b.moment.isClock():
		if a.moment.isZoned() != b.moment.isZoned() {
			return isUnknown, sqlerr.Unsupported("comparing a %s with a %s in a jsonpath", kind, b.kind())
		}
		order = a.moment.compare(b.moment)
	case kind != b.kind() && (kind == Null || b.kind() == Null):
		return truthOf(n.Op == "!="), nil
	case kind != b.kind(), !a.isScalar():
		return isUnknown, nil
	case kind == Number:
		order = a.number().Cmp(b.number())
	default:
		order = cmp.Compare(x, y)
	}
	if n.Op == "!=" {
		return truthOf(order != 0), nil
	}
	return truthOf(strings.Contains(string(n.Op), "<=>"[order+1:order+2])), nil
}
