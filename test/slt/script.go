// Package slt runs .slt scripts: SQL with its expected results.
//
// Blank lines separate records, and lines that start with # before a record are comments.
//
//	statement ok [TAG]            the SQL below succeeds, with this command tag
//	statement warning [TEXT]      it succeeds, and sends a WARNING or NOTICE that contains TEXT
//	statement error CODE [TEXT]   it fails with this SQLSTATE, and its message or detail contains TEXT
//	query [columns] [rowsort]     the SQL below, then ----, then the rows in order
//
// TEXT is matched without regard to case. Rows are PostgreSQL's text output joined by |, with NULL for null and
// (empty) for a row that is one empty string. With "columns" the first line holds the names of the columns; with
// "rowsort" the rows may come in any order. $EXT stands for an empty folder in which external tables are allowed.
//
// Records share one connection, unless they name a session, which has its own:
//
//	NAME: HEADER           any record from above
//	NAME: blocks           the SQL below waits for a lock, as pg_stat_activity shows, and the script goes on
//	NAME: resumes HEADER   with no SQL: the wait has ended, with this outcome
//
// A wait must last until the record before its "resumes", and no other statement of a named session may take long. In
// these records a line that ends in ; ends a statement. They are sent one by one, up to the first that fails, and the
// outcome is that of the last one sent.
package slt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type expectation uint8

const (
	succeeds expectation = iota
	warns
	fails
	returns
	blocks
)

type record struct {
	line             int
	session          string
	resumes          bool
	expect           expectation
	sql              string
	code             string
	text             string // the tag, or the words of a notice or an error
	rows             []string
	columns, rowsort bool
}

func parse(script string) ([]record, error) {
	var records []record
	blocked := map[string]bool{}
	lines := append(strings.Split(strings.ReplaceAll(script, "\r\n", "\n"), "\n"), "")
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	for i := 0; i < len(lines); i++ {
		if isBlank(lines[i]) || strings.HasPrefix(lines[i], "#") {
			continue
		}
		end := i + slices.IndexFunc(lines[i:], isBlank)
		r, err := parseRecord(lines[i], lines[i+1:end])
		if r.line = i + 1; err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		if r.resumes != blocked[r.session] {
			return nil, fmt.Errorf("line %d: a session must resume after it blocks, and only then", r.line)
		}
		if delete(blocked, r.session); r.expect == blocks {
			blocked[r.session] = true
		}
		records, i = append(records, r), end
	}
	if len(records) == 0 {
		return nil, errors.New("the script has no records")
	}
	if len(blocked) > 0 {
		return nil, errors.New("a session never resumes")
	}
	return records, nil
}

func parseRecord(header string, body []string) (r record, err error) {
	words := strings.Fields(header)
	if name, named := strings.CutSuffix(words[0], ":"); named && len(words) > 1 {
		r.session, words = name, words[1:]
		if r.resumes = words[0] == "resumes" && len(words) > 1; r.resumes {
			words = words[1:]
		}
	}
	switch kind := strings.Join(words[:min(2, len(words))], " "); {
	case words[0] == "query":
		r.expect, r.columns, r.rowsort = returns, slices.Contains(words, "columns"), slices.Contains(words, "rowsort")
		if slices.ContainsFunc(words[1:], func(word string) bool { return word != "columns" && word != "rowsort" }) {
			return r, fmt.Errorf("unknown option in %q", header)
		}
		divider := slices.Index(body, "----")
		if divider < 0 {
			return r, errors.New("a query needs a line of ----")
		}
		body, r.rows = body[:divider], body[divider+1:]
	case kind == "blocks" && r.session != "" && !r.resumes:
		r.expect = blocks
	case kind == "statement ok":
		r.expect, r.text = succeeds, strings.Join(words[2:], " ")
	case kind == "statement warning":
		r.expect, r.text = warns, strings.Join(words[2:], " ")
	case kind == "statement error" && len(words) > 2:
		r.expect, r.code, r.text = fails, words[2], strings.Join(words[3:], " ")
	default:
		return r, fmt.Errorf("unknown record %q", header)
	}
	if r.sql = strings.Join(body, "\n"); (r.sql == "") != r.resumes {
		return r, errors.New("a record has SQL unless it resumes")
	}
	return r, nil
}
