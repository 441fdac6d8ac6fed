package parser

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) atRoleKind() bool {
	return p.isAny("user", "role", "group") && !p.is("user", "mapping", "for")
}

func (p *parser) role() ast.Ident {
	if pos := p.pos(); p.acceptAny("current_user", "session_user", "current_role") {
		return ast.Ident{Pos: pos}
	}
	id := p.ident()
	if !id.Quoted { // in either dialect, since a login's name is matched exactly
		id.Name = strings.ToLower(id.Name)
	}
	return id
}

func (p *parser) createRole() *ast.CreateRole {
	isUser := p.next().key == "user"
	s := &ast.CreateRole{IfNotExists: p.ifNotExists(), Name: p.role()}
	s.RoleOptions = p.roleOptions(s)
	if s.Login == nil {
		s.Login = &isUser
	}
	return s
}

func (p *parser) alterRole() ast.Statement {
	p.next()
	s := &ast.AlterRole{Name: p.role()}
	if revoke := p.is("drop"); p.accept("add", "user") || p.accept("drop", "user") {
		return &ast.GrantRole{Revoke: revoke, Altering: true, Roles: []ast.Ident{s.Name}, Members: listOf(p, p.role)}
	}
	p.refuse("ALTER ROLE ... ", "rename", "set")
	s.RoleOptions = p.roleOptions(nil)
	return s
}

// roleOptions never quotes the statement in an error, since any word of it may be a password.
func (p *parser) roleOptions(created *ast.CreateRole) (o ast.RoleOptions) {
	p.accept("with")
	for !p.done() {
		switch key := p.peek().key; {
		case p.acceptAny("login", "nologin"):
			o.Login = new(key == "login")
		case p.acceptAny("superuser", "nosuperuser"):
			o.Admin = new(key == "superuser")
		case p.acceptAny("createdb", "nocreatedb"):
			o.CreateDB = new(key == "createdb")
		case p.acceptAny("bypassrls", "nobypassrls"):
			o.BypassRLS = new(key == "bypassrls")
		case p.accept("password", "null"):
			o.Password = new("")
		case p.accept("password"), p.accept("encrypted", "password"):
			if p.peek().kind != stringToken {
				fail(p.pos(), sqlerr.New(sqlerr.SyntaxError, "syntax error: a password goes in single quotes"))
			}
			p.secrets = append(p.secrets, p.peek())
			o.Password = new(p.next().text)
		case created != nil && (p.accept("in", "role") || p.accept("in", "group")):
			created.InRoles = listOf(p, p.role)
		case created != nil && p.acceptAny("role", "user"):
			created.Members = listOf(p, p.role)
		case p.acceptAny("inherit", "nocreaterole", "noreplication"): // true of every role
		case p.is("connection", "limit", "-") && p.ahead(3).text == "1": // no limit, as pgAdmin writes for every role
			p.at += 4
		case p.is("valid", "until") && p.ahead(2).kind == stringToken:
			o.ValidUntil = new(p.ahead(2).text)
			p.at += 3
		default:
			p.refuse("the role option ", "createrole", "noinherit", "replication", "connection limit",
				"role", "admin", "user", "sysid", "unencrypted")
			fail(p.pos(), sqlerr.New(sqlerr.SyntaxError, "syntax error in the options of a role").
				WithHint("They are LOGIN, NOLOGIN, SUPERUSER, NOSUPERUSER, CREATEDB, NOCREATEDB, BYPASSRLS, NOBYPASSRLS, PASSWORD 'text', VALID UNTIL 'time' and IN ROLE name."))
		}
	}
	return o
}

// withoutSecrets returns the statement that was just read, from its first token, with its passwords hidden.
func (p *parser) withoutSecrets(first *token) string {
	text := p.textFrom(first)
	for _, secret := range slices.Backward(p.secrets) {
		text = text[:secret.start-first.start] + "'********'" + text[secret.end-first.start:]
	}
	p.secrets = nil
	return text
}

func (p *parser) dropRole() *ast.DropRole {
	p.next()
	return &ast.DropRole{IfExists: p.ifExists(), Names: listOf(p, p.role)}
}

func (p *parser) grant() ast.Statement {
	if next := p.ahead(2).key; next != "from" && next != "," && p.accept("revoke", "token") { // or else a role has that name
		return p.dropToken()
	}
	if slices.ContainsFunc(p.tokens[p.at:], func(t token) bool { return t.key == "on" }) {
		s := p.privileges()
		if s.InSchemas = p.ahead(2).key == "in" && p.accept("all"); s.InSchemas {
			s.Kind = p.pluralKind()
			p.expect("in", "schema")
		} else {
			s.Kind = p.securable(verbOf(s) + " ON")
		}
		if s.InSchemas || s.Kind < ast.FunctionObject || s.Kind > ast.RoutineObject {
			s.Objects = listOf(p, p.objectName)
		} else {
			s.Routines = p.routineNames(s.Kind)
		}
		p.grantees(s)
		return s
	}
	s := &ast.Grant{Revoke: p.next().key == "revoke"}
	p.refuse("REVOKE ", "admin option for")
	if p.ahead(1).isName() && p.ahead(1).key != "to" && p.ahead(1).key != "from" {
		p.accept("role")
	}
	roles := listOf(p, p.role)
	if p.grantees(s); s.Option {
		p.failAt(&p.tokens[p.at-2])
	}
	return &ast.GrantRole{Revoke: s.Revoke, Roles: roles, Members: s.Roles}
}

func verbOf(s *ast.Grant) string { return map[bool]string{false: "GRANT", true: "REVOKE"}[s.Revoke] }

// privileges reads a GRANT or REVOKE up to what follows ON.
func (p *parser) privileges() *ast.Grant {
	s := &ast.Grant{Revoke: p.expectAny("grant", "revoke") == "revoke"}
	s.Option = s.Revoke && p.accept("grant", "option", "for")
	s.Privileges = listOf(p, p.privilege)
	p.expect("on")
	return s
}

func (p *parser) grantees(s *ast.Grant) {
	p.expect(map[bool]string{false: "to", true: "from"}[s.Revoke])
	s.Roles = listOf(p, func() ast.Ident {
		if p.ahead(1).isName() && p.ahead(1).key != "with" {
			p.acceptAny("group", "role", "user")
		}
		return p.role()
	})
	s.Option = s.Option || !s.Revoke && p.accept("with", "grant", "option")
	p.refuse(verbOf(s)+" ... ", "with admin", "with inherit", "with set", "granted by")
	s.Cascade = s.Revoke && p.cascade()
}

func (p *parser) pluralKind() ast.ObjectKind {
	kinds := map[string]ast.ObjectKind{"tables": ast.TableObject, "sequences": ast.SequenceObject, "types": ast.TypeObject, "schemas": ast.SchemaObject}
	kinds["procedures"], kinds["routines"] = ast.ProcedureObject, ast.RoutineObject
	if kind, ok := kinds[p.expectAny("tables", "sequences", "types", "schemas", "functions", "procedures", "routines")]; ok {
		return kind
	}
	return ast.FunctionObject
}

// defaultGrant reads what follows ALTER DEFAULT PRIVILEGES.
func (p *parser) defaultGrant() *ast.DefaultGrant {
	s := &ast.DefaultGrant{}
	var schemas []ast.Name
	for p.isAny("for", "in") {
		if p.next().key == "for" {
			p.expectAny("role", "user")
			s.Creators = listOf(p, p.role)
		} else {
			p.expect("schema")
			schemas = listOf(p, p.objectName)
		}
	}
	s.Grant = *p.privileges()
	s.Kind, s.Objects = p.pluralKind(), schemas
	p.grantees(&s.Grant)
	return s
}

func (p *parser) privilege() ast.Privilege {
	id := ast.Privilege{Ident: ast.Ident{Pos: p.pos()}}
	for p.peek().kind == wordToken && !p.is("on") {
		id.Name = strings.TrimPrefix(id.Name+" "+p.next().key, " ")
	}
	if id.Name = strings.TrimSuffix(id.Name, " privileges"); id.Name == "" {
		p.unexpected()
	}
	if p.is("(") {
		id.Columns = p.identList()
	}
	return id
}

// securable reads the kind of object that rights are about, which may be left out for a table.
func (p *parser) securable(statement string) ast.ObjectKind {
	if next := p.ahead(1); !next.isName() || next.key == "to" || next.key == "from" {
		return ast.TableObject
	}
	if p.refuse(statement+" ", "any file"); p.atRoutineKind() {
		return p.routineKind()
	}
	return p.objectKind(statement)
}

func (p *parser) showGrants() *ast.ShowGrants {
	s := &ast.ShowGrants{}
	if p.acceptAny("to", "for") || !p.done() && !p.is("on") {
		s.Role = new(p.role())
	}
	if p.accept("on") {
		s.Kind = p.securable("SHOW GRANTS ON")
		s.On = p.objectName()
	}
	return s
}
