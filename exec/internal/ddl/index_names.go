package ddl

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// foundIndex is an index of the catalog's or else the one of a key, and its table.
type foundIndex struct {
	table *catalog.Object
	plain *catalog.Index
	key   *table.Key
}

// findIndex looks an index up as a table is looked up. Its table is nil if there is none.
func findIndex(ctx context.Context, ex *run.Execution, name ast.Name) (foundIndex, error) {
	schemas, err := ex.Names.Holders(name)
	if err != nil {
		return foundIndex{}, err
	}
	state, bare := ex.Txn.Catalog(), name.Last().Name
	for _, schema := range schemas {
		if o, index := state.LookupIndex(schema.ID, bare); o != nil {
			return foundIndex{table: o, plain: index}, nil
		}
		for _, o := range state.Children(schema.ID) {
			if key := currentKey(ctx, ex, o, bare); key != nil {
				return foundIndex{table: o, key: key}, nil
			}
		}
		if state.Lookup(schema.ID, bare) != nil {
			return foundIndex{}, sqlerr.New(sqlerr.WrongObjectType, "%q is not an index", bare)
		}
	}
	return foundIndex{}, ctx.Err()
}

// currentKey returns an object's key of a name, or nil. A table that cannot be read must not block the others' indexes.
func currentKey(ctx context.Context, ex *run.Execution, o *catalog.Object, name string) *table.Key {
	if o.Table == nil {
		return nil
	}
	ref, err := ex.Names.RefOf(o)
	if err != nil || ex.Txn.Table(ref).Load(ctx) != nil {
		return nil
	}
	return indexedKey(ex.Txn.Table(ref).Snapshot().Metadata(), name)
}

func indexedKey(m *deltalog.Metadata, name string) *table.Key {
	if m == nil || m.Configuration[table.KeyProperty(name)] == "" {
		return nil
	}
	keys, _ := table.Keys(m) // a damaged key is no index
	if i := slices.IndexFunc(keys, func(k table.Key) bool { return k.Kind != table.ForeignKey && strings.EqualFold(k.Name, name) }); i >= 0 {
		return &keys[i]
	}
	return nil
}

// inCatalog reports whether the catalog has a table, view or index of a name in the schema of a table, which may be nil.
func inCatalog(ex *run.Execution, of *catalog.Object, name string) bool {
	return of != nil && inSchema(ex, of.Parent, name)
}

func inSchema(ex *run.Execution, schema catalog.ID, name string) bool {
	other, _ := ex.Txn.Catalog().LookupIndex(schema, name)
	return other != nil || ex.Txn.Catalog().Lookup(schema, name) != nil
}

// isTaken is inCatalog with the keys of the schema's tables. It goes by their definitions as the server last saw them,
// since reading every log again for each new index would slow a migration down by the square.
func isTaken(ctx context.Context, ex *run.Execution, of *catalog.Object, name string) bool {
	return inCatalog(ex, of, name) || of != nil && slices.ContainsFunc(ex.Txn.Catalog().Children(of.Parent), func(o *catalog.Object) bool {
		if o.Table == nil {
			return false
		}
		ref, err := ex.Names.RefOf(o)
		if err != nil {
			return false
		}
		known, err := ex.Txn.Definition(ctx, ref)
		return err == nil && indexedKey(known.Metadata(), name) != nil && currentKey(ctx, ex, o, name) != nil
	})
}

// givenName returns a constraint's or an index's name as it is stored.
func givenName(name ast.Ident) string {
	if name.Quoted {
		return name.Name
	}
	return strings.ToLower(name.Name)
}

// madeName joins some words as PostgreSQL does for a name that is left out, and numbers the result until it is free.
func madeName(rules table.Rules, words []string, taken func(string) bool) string {
	base := strings.Join(words, "_")
	if !rules.KeepsSpelling() {
		base = strings.ToLower(base)
	}
	name := base
	for n := 1; taken(name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name
}
