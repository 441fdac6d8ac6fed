package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) writing(with *ast.With) ast.Statement {
	switch p.next().key {
	case "insert":
		if p.atDirectory() {
			return p.overwriteDirectory(with)
		}
		return p.insert(with)
	case "update":
		return p.update(with)
	case "delete":
		return p.delete(with)
	default:
		return p.merge(with)
	}
}

// startsWrite reports whether some tokens are a writing statement, which may have a WITH.
func startsWrite(tokens []token) bool {
	if len(tokens) == 0 || tokens[0].key != "with" {
		return len(tokens) > 0 && writingStatements.has(tokens[0].key)
	}
	for i := 2; i < len(tokens); i++ {
		if tokens[i-1].key == "(" && tokens[i].key != "," && tokens[i].key != "as" {
			return writingStatements.has(tokens[i].key)
		}
	}
	return false
}

// writeInWith reads the writing statement that a WITH gives a name.
func (p *parser) writeInWith() ast.Statement {
	p.descend()
	defer p.ascend()
	var with *ast.With
	if p.is("with") {
		with = p.parseWith().With
	}
	if p.is("merge") {
		p.unsupported("MERGE in WITH")
	} else if !writingStatements.has(p.peek().key) {
		p.unexpected()
	}
	s := p.writing(with)
	if _, exports := s.(*ast.CopyTo); exports {
		p.unsupported("INSERT OVERWRITE DIRECTORY in WITH")
	}
	return s
}

func (p *parser) insert(with *ast.With) *ast.Insert {
	s := &ast.Insert{With: with, SchemaEvolution: p.accept("with", "schema", "evolution")}
	if s.Overwrite = p.accept("overwrite"); s.Overwrite {
		p.accept("into")
	} else {
		p.expect("into")
	}
	p.accept("table")
	s.Table.Name = p.objectName()
	if p.accept("as") {
		s.Table.Alias = &ast.Alias{Name: p.ident()}
	}
	p.insertOptions(s)
	if !p.accept("default", "values") {
		s.Source = p.parseQuery()
	}
	if p.accept("on") {
		s.OnConflict = p.onConflict()
	}
	s.Returning = p.returning()
	return s
}

func (p *parser) insertOptions(s *ast.Insert) {
	for {
		switch {
		case s.Partition == nil && p.accept("partition"):
			s.Partition = bracketedList(p, p.partitionValue)
		case s.Columns == nil && !s.ByName && p.is("(") && !p.peek().isQuery:
			s.Columns = bracketedList(p, func() ast.Ident {
				if key := p.ahead(1).key; key == "." || key == "[" {
					p.unsupported("INSERT into a part of a column")
				}
				return p.ident()
			})
		case s.Columns == nil && p.accept("by", "name"):
			s.ByName = true
		case s.ReplaceWhere == nil && p.accept("replace", "where"):
			s.ReplaceWhere = p.parseExpr()
		case p.accept("overriding", "system", "value"):
			s.OverridingSystem = true
		case p.accept("overriding", "user", "value"):
			s.OverridingUser = true
		default:
			p.refuse("INSERT with ", "replace using", "replace on", "if not exists")
			return
		}
	}
}

func (p *parser) partitionValue() ast.PartitionValue {
	entry := ast.PartitionValue{Column: p.ident()}
	if p.accept("=") {
		entry.Value = p.constantExpr()
	}
	return entry
}

// constantExpr parses an expression that can name no column, so that a lone "x" is a string.
func (p *parser) constantExpr() ast.Expr {
	next := p.ahead(1)
	if p.peek().kind == quotedToken && p.atString() && (next.kind == endToken || next.kind == wordToken || next.key == ",") {
		return stringLiteral(p.pos(), p.str())
	}
	return p.parseExpr()
}

func (p *parser) onConflict() *ast.OnConflict {
	pos := p.pos()
	p.expect("conflict")
	c := &ast.OnConflict{}
	if p.accept("on", "constraint") {
		c.Constraint = new(p.ident())
	} else if p.is("(") {
		p.inside("(", func() { p.commas(func() { p.conflictElement(c) }) })
		c.Predicate = p.where()
	}
	if p.expect("do"); p.accept("nothing") {
		return c
	}
	p.expect("update", "set")
	if c.Constraint == nil && c.Columns == nil && c.Exprs == nil {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name"))
	}
	c.Set, c.Where = p.assignments(), p.where()
	return c
}

func (p *parser) conflictElement(c *ast.OnConflict) {
	e := p.indexOperand()
	if ref, ok := e.(*ast.ColumnRef); ok && len(ref.Name) == 1 {
		c.Columns = append(c.Columns, ref.Name[0])
	} else {
		c.Exprs = append(c.Exprs, e)
	}
	if p.isAny("asc", "desc", "nulls") {
		fail(p.pos(), sqlerr.New(sqlerr.InvalidColumnReference, "an order is not allowed in ON CONFLICT clause"))
	} else if p.peek().isName() {
		p.unsupported("a collation or an operator class in a conflict target")
	}
}

func (p *parser) where() ast.Expr {
	if !p.accept("where") {
		return nil
	}
	p.refuse("WHERE ", "current of")
	return p.parseExpr()
}

func (p *parser) returning() []ast.SelectItem {
	if !p.accept("returning") {
		return nil
	}
	return p.parseItems()
}

func (p *parser) assignments() (list []ast.Assignment) {
	p.commas(func() {
		if !p.is("(") {
			a := ast.Assignment{Target: p.name()}
			for p.is("[") {
				s := &ast.Subscript{Pos: p.pos()}
				p.inside("[", func() {
					if p.stopAt = ":"; !p.is(":") {
						s.Index = p.parseExpr()
					}
					if s.Slice = p.accept(":"); s.Slice && !p.done() {
						s.High = p.parseExpr()
					}
				})
				a.Subscripts = append(a.Subscripts, s)
			}
			p.expect("=")
			a.Value = p.parseExpr()
			list = append(list, a)
			return
		}
		targets := bracketedList(p, p.name)
		p.expect("=")
		if p.accept("row"); p.peek().isQuery {
			pos, query := p.pos(), bracketed(p, p.parseQuery)
			for i, target := range targets {
				list = append(list, ast.Assignment{Target: target, Value: &ast.Subquery{Pos: pos, Query: query, Column: i, Width: len(targets)}})
			}
			return
		}
		pos, values := p.pos(), bracketed(p, p.parseExprs)
		if len(values) != len(targets) {
			fail(pos, sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values"))
		}
		for i, target := range targets {
			list = append(list, ast.Assignment{Target: target, Value: values[i]})
		}
	})
	return list
}

// target reads the table that UPDATE, DELETE or MERGE changes.
func (p *parser) target() ast.TableName {
	table := ast.TableName{Name: p.tableName()}
	if p.atAsOf() {
		p.unsupported("writing to an earlier version of a table")
	}
	if p.accept("as") || p.atTableAlias() && !p.is("set") {
		table.Alias = &ast.Alias{Name: p.ident()}
	}
	return table
}

func (p *parser) update(with *ast.With) *ast.Update {
	s := &ast.Update{With: with, Table: p.target()}
	p.expect("set")
	if s.Set = p.assignments(); p.accept("from") {
		s.From = p.parseFrom()
	}
	s.Where, s.Returning = p.where(), p.returning()
	return s
}

func (p *parser) delete(with *ast.With) *ast.Delete {
	p.expect("from")
	s := &ast.Delete{With: with, Table: p.target()}
	if p.accept("using") {
		s.Using = p.parseFrom()
	}
	s.Where, s.Returning = p.where(), p.returning()
	return s
}

func (p *parser) truncate() *ast.Truncate {
	p.expect("truncate")
	p.accept("table")
	s := &ast.Truncate{Tables: listOf(p, p.tableName)}
	p.refuse("TRUNCATE with ", "partition")
	s.RestartIdentity = !p.accept("continue", "identity") && p.accept("restart", "identity")
	s.Cascade = p.cascade()
	return s
}

func (p *parser) merge(with *ast.With) *ast.Merge {
	s := &ast.Merge{With: with, SchemaEvolution: p.accept("with", "schema", "evolution")}
	p.expect("into")
	s.Table = p.target()
	p.expect("using")
	s.Source = p.parseFrom()
	p.expect("on")
	s.On = p.parseExpr()
	var closed [ast.NotMatchedBySource + 1]bool
	for len(s.Clauses) == 0 || p.is("when") {
		clause := p.mergeClause()
		if closed[clause.Match] {
			fail(clause.Pos, sqlerr.New(sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause"))
		}
		closed[clause.Match] = clause.Condition == nil
		s.Clauses = append(s.Clauses, clause)
	}
	p.refuse("MERGE with ", "returning")
	return s
}

func (p *parser) mergeClause() ast.MergeClause {
	c := ast.MergeClause{Pos: p.pos()}
	p.expect("when")
	switch {
	case p.accept("matched"):
		c.Match = ast.Matched
	case p.accept("not", "matched", "by", "source"):
		c.Match = ast.NotMatchedBySource
	default:
		p.expect("not", "matched")
		p.accept("by", "target")
		c.Match = ast.NotMatched
	}
	if p.accept("and") {
		c.Condition = p.parseExpr()
	}
	p.expect("then")
	switch {
	case p.accept("do", "nothing"):
	case c.Match == ast.NotMatched:
		p.mergeInsert(&c)
	case p.accept("delete"):
		c.Action = ast.MergeDelete
	default:
		p.expect("update", "set")
		c.Action = ast.MergeUpdate
		if c.Match != ast.Matched || !p.mergeStar(&c) {
			c.Set = p.assignments()
		}
	}
	return c
}

func (p *parser) mergeStar(c *ast.MergeClause) bool {
	if pos := p.pos(); p.accept("*") {
		c.Star = &ast.Star{Pos: pos, Except: p.starExcept()}
	}
	return c.Star != nil
}

func (p *parser) mergeInsert(c *ast.MergeClause) {
	p.expect("insert")
	c.Action = ast.MergeInsert
	if p.mergeStar(c) || p.accept("default", "values") {
		return
	}
	if p.is("(") {
		c.Columns = bracketedList(p, p.name)
	}
	c.OverridingSystem = p.accept("overriding", "system", "value")
	c.OverridingUser = !c.OverridingSystem && p.accept("overriding", "user", "value")
	p.expect("values")
	c.Values = bracketed(p, p.parseExprs)
}
