package parser

import (
	"cmp"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// schemaContents reads the statements that may end a CREATE SCHEMA, with nothing between them.
func (p *parser) schemaContents(s *ast.CreateNamespace) {
	for all := p.tokens; p.isAny("create", "grant"); p.tokens = all {
		if s.IfNotExists {
			p.unsupported("CREATE SCHEMA IF NOT EXISTS with contents")
		}
		s.Contents = cmp.Or(s.Contents, &ast.SchemaContents{})
		end := p.at + 1
		for end < len(all) && (all[end].key != "create" && all[end].key != "grant" || slices.Contains([]string{"grant", "with", ",", ".", "as"}, all[end-1].key)) {
			end++
		}
		p.tokens = all[:end]
		p.schemaElement(s)
		p.expectEnd()
	}
}

func (p *parser) schemaElement(s *ast.CreateNamespace) {
	c, first, pos := s.Contents, p.at, p.pos()
	if p.is("grant") {
		grant, ok := p.grant().(*ast.Grant)
		if c.Grants = append(c.Grants, grant); !ok {
			p.failAt(&p.tokens[first])
		}
		return
	}
	var name *ast.Name
	p.expect("create")
	switch p.beyondPostgres = false; {
	case p.isAny("temp", "temporary"):
		fail(pos, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema"))
	case p.accept("sequence"):
		sequence := p.createSequence(false)
		c.Sequences, name = append(c.Sequences, sequence), &sequence.Sequence
	case p.accept("table"):
		table := p.createTable(&ast.CreateTable{})
		table.Postgres = p.forPostgres(table, first)
		c.Tables, name = append(c.Tables, table), &table.Name
	case p.accept("view"):
		view := p.createView(&ast.CreateView{})
		c.Views, name = append(c.Views, view), &view.Name
	default:
		p.refuse("CREATE SCHEMA with CREATE ", "trigger", "constraint trigger", "or replace", "recursive view", "unlogged")
		index := p.createIndex()
		c.Indexes, name = append(c.Indexes, index), &index.Table
	}
	switch own := s.Name.Last(); {
	case own.Name == "" || len(s.Name) > 1:
		p.unsupported("CREATE SCHEMA with contents and without a plain name")
	case len(*name) == 1:
		*name = ast.Name{{Pos: (*name)[0].Pos, Name: own.Name, Raw: own.Raw}, (*name)[0]}
	case len(*name) > 2 || !strings.EqualFold((*name)[0].Name, own.Name):
		fail(pos, sqlerr.New(sqlerr.InvalidSchemaDefinition, "CREATE specifies a schema different from the one being created (%s)", own.Name))
	}
}
