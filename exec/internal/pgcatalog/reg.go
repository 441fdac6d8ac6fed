package pgcatalog

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// regType is one of regclass and its kin: the two ways between the names of a kind of object and their OIDs.
type regType struct {
	find func(s *system, name string) (oid, error)
	// name returns the empty string if there is no such object.
	name func(s *system, id oid) string
}

var (
	regClass     = regType{(*system).findClass, (*system).className}
	regNamespace = regType{(*system).findSchema, (*system).schemaSpelling}
	regRole      = regType{(*system).findRole, (*system).roleSpelling}
	regDataType  = regType{findType, typeName}
	regProc      = regType{func(s *system, name string) (oid, error) { return findFunction(s, name, false) }, functionName}
	regProcedure = regType{func(s *system, name string) (oid, error) { return findFunction(s, name, true) }, functionSignature}
)

func regOID(value string) oid {
	id, _ := types.SplitReg(value)
	return oid(id)
}

// resolve reads a name or a number.
func (t regType) resolve(s *system, input string) (oid, error) {
	if input == "-" {
		return 0, nil
	}
	if input == "" || strings.Trim(input, "0123456789") != "" {
		return t.find(s, input)
	}
	v, err := types.Parse(input, types.Oid.Type(), nil)
	return oid(v.Int), err //nolint:gosec // Parse has checked the range
}

func (t regType) cast(s *system, args []string) (cell, error) {
	id, err := t.resolve(s, args[0])
	if err != nil || id == 0 {
		return reg(0, "-"), err
	}
	if name := t.name(s, id); name != "" {
		return reg(id, name), nil
	}
	return reg(id, id.String()), nil
}

func (t regType) lookUp(s *system, args []string) (cell, error) {
	id, err := t.find(s, args[0])
	if sqlerr.Is(err, sqlerr.InvalidName) {
		return null, err
	} else if err != nil {
		return null, nil //nolint:nilerr // there is no such object
	}
	return reg(id, t.name(s, id)), nil
}

func splitName(input string, most int) ([]string, error) {
	parts, ok := parser.SplitName(input)
	if !ok || len(parts) > most {
		return nil, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	}
	return parts, nil
}

func (s *system) findClass(input string) (oid, error) {
	parts, err := splitName(input, 3)
	if err != nil {
		return 0, err
	}
	d, name := s.directory(), parts[len(parts)-1]
	schemas := d.searched
	if len(parts) == 3 && !s.isCurrent(parts[0]) {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cross-database references are not implemented: %q", input)
	} else if len(parts) > 1 {
		if schemas = []*schema{d.schema(parts[len(parts)-2])}; schemas[0] == nil {
			return 0, noSchema(parts[len(parts)-2])
		}
	}
	if r := d.relation(schemas, name); r != nil {
		return r.oid, nil
	}
	// An index or a sequence is most often named after its table, so those logs are read first.
	for _, likely := range []bool{true, false} {
		for _, in := range schemas {
			for _, r := range in.relations {
				if strings.HasPrefix(lower(name), lower(r.name)+"_") != likely {
					continue
				}
				for id, part := range r.namedParts {
					if strings.EqualFold(part, name) {
						return id, nil
					}
				}
			}
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", strings.Join(parts, "."))
}

// namedParts yields the indexes and sequences of a table.
func (r *relation) namedParts(yield func(oid, string) bool) {
	for _, c := range r.indexes() {
		if !yield(c.index, c.Name) {
			return
		}
	}
	for _, sequence := range r.read().sequences {
		if !yield(sequence.oid, sequence.name) {
			return
		}
	}
}

// relation finds a table, view or sequence, or returns nil.
func (s *system) relation(id oid) *relation {
	if r := s.directory().byOID[id]; r != nil {
		return r
	}
	for _, r := range s.directory().relations {
		if !r.mayOwn(id) {
			continue
		}
		for _, sequence := range r.read().sequences {
			if sequence.oid == id {
				return sequence
			}
		}
	}
	return nil
}

// class finds a table, view, index or sequence. It returns a nil schema if there is none.
func (s *system) class(id oid) (in *schema, name string) {
	if r := s.directory().byOID[id]; r != nil {
		return r.schema, r.name
	}
	for _, r := range s.directory().relations {
		if !r.mayOwn(id) {
			continue
		}
		for part, name := range r.namedParts {
			if part == id {
				return r.schema, name
			}
		}
	}
	return nil, ""
}

func (s *system) className(id oid) string {
	if in, name := s.class(id); in != nil {
		return s.qualified(in, name)
	}
	return ""
}

func noSchema(name string) error {
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}

func (s *system) findSchema(input string) (oid, error) {
	parts, err := splitName(input, 1)
	if err != nil {
		return 0, err
	}
	if in := s.directory().schema(parts[0]); in != nil {
		return in.oid, nil
	}
	return 0, noSchema(parts[0])
}

func (s *system) schemaSpelling(id oid) string {
	if in := s.directory().schemaByOID(id); in != nil {
		return quote(s.schemaName(in))
	}
	return ""
}

func (s *system) findRole(input string) (oid, error) {
	parts, err := splitName(input, 1)
	if err != nil {
		return 0, err
	}
	if !slices.Contains(s.roles(), parts[0]) {
		return 0, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", parts[0])
	}
	return roleOID(parts[0]), nil
}

func (s *system) roleName(id oid) string {
	for _, name := range s.roles() {
		if roleOID(name) == id {
			return name
		}
	}
	return ""
}

func (s *system) roleSpelling(id oid) string {
	if name := s.roleName(id); name != "" {
		return quote(name)
	}
	return ""
}

// parseType reads a type as a cast does. In a column's definition a bare TIMESTAMP would be Delta's.
func parseType(input string) (types.Type, bool) {
	e, _ := parser.ParseExpr("NULL::"+input, ast.Postgres) // then it is no cast
	if cast, ok := e.(*ast.Cast); ok {
		return cast.Type, true
	}
	return types.Type{}, false
}

func findType(s *system, input string) (oid, error) {
	parsed, ok := parseType(input)
	if ok && !parsed.Holds(types.Type.IsUnresolved) {
		return oid(parsed.OID()), nil
	}
	name, _, isArray := strings.Cut(input, "[")
	parts, err := splitName(name, 3)
	if err == nil {
		schemas := s.directory().searched
		if len(parts) > 1 {
			if schemas = []*schema{s.directory().schema(parts[len(parts)-2])}; schemas[0] == nil {
				return 0, noSchema(parts[len(parts)-2])
			}
		}
		if t := s.typeNamed(schemas, parts[len(parts)-1]); t != nil && isArray {
			return oidOf(t.record["typarray"].text), nil
		} else if t != nil {
			return t.oid(), nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", input)
}

func typeName(s *system, id oid) string {
	if t := s.typeByOID(id); t != nil {
		return t.format(noModifier)
	}
	return ""
}
