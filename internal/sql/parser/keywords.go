package parser

import (
	"maps"
	"slices"
	"strings"
)

type wordSet map[string]struct{}

func words(list string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(list) {
		set[word] = struct{}{}
	}
	return set
}

func (s wordSet) has(word string) bool {
	_, ok := s[word]
	return ok
}

// add reports whether the word is new.
func (s wordSet) add(word string) bool {
	size := len(s)
	s[word] = struct{}{}
	return len(s) > size
}

// structuralWords are never a name by themselves, unless quoted.
const structuralWords = `all and as case create distinct else except false for from having in intersect into is join
	not null on or returning select then true union using when where with `

var (
	structural = words(structuralWords)

	// reserved holds PostgreSQL's reserved words. Spark reserves almost none, so those that are not structural are
	// still taken as names where nothing else could be meant. As aliases they need AS.
	reserved = words(structuralWords + `analyse analyze any array asc asymmetric authorization binary both cast check
		collate collation column concurrently constraint cross current_catalog current_date current_role current_schema
		current_time current_timestamp current_user default deferrable desc do end fetch foreign freeze full grant group
		ilike initially inner isnull lateral leading left like limit localtime localtimestamp natural notnull offset only
		order outer overlaps placing primary references right session_user similar some symmetric table tablesample to
		trailing unique user variadic verbose window`)

	continuesQuery = words(`union intersect except minus order limit offset fetch for`)
)

// IsReserved reports whether a word, in any case, must be quoted to be safe as a name.
func IsReserved(word string) bool { return reserved.has(fold(word)) }

// Reserved lists those words.
func Reserved() []string { return slices.Sorted(maps.Keys(reserved)) }

// startsOperand reports whether an expression can start with the token.
func startsOperand(t *token) bool {
	switch t.key {
	case "case", "not", "null", "true", "false":
		return true
	}
	return t.kind != endToken && t.kind != otherToken && t.key != "[" && !structural.has(t.key)
}

// atClause reports whether the next word starts a clause of a query, although it could be a name elsewhere.
func (p *parser) atClause() bool {
	next := p.ahead(1)
	switch p.peek().key {
	case "group", "order", "sort", "cluster", "distribute":
		return next.key == "by"
	case "limit", "offset", "qualify":
		return next.key == "all" || startsOperand(next) && (next.kind != operatorToken || p.is("qualify"))
	case "fetch":
		return next.key == "first" || next.key == "next"
	case "window":
		return next.isName() && p.ahead(2).key == "as"
	case "lateral":
		return next.key == "view"
	case "minus":
		return next.key == "all" || next.key == "distinct" || startsQuery(p.tokens[p.at+1:])
	}
	return false
}

// Quote writes a name between two marks, double quotes or backticks, unless it is read back the same without them.
func Quote(name, mark string) string {
	plain := name != "" && !IsReserved(name)
	for i, r := range name {
		plain = plain && (r == '_' || r >= 'a' && r <= 'z' || i > 0 && r >= '0' && r <= '9')
	}
	if plain {
		return name
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}
