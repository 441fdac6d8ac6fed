package txn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sqlerr"
)

// definition has one column, an identity that counts by a step.
func definition(step int64) *deltalog.Metadata {
	id := deltalog.Field{Name: "id", Type: deltalog.Type{Kind: deltalog.Long}, Nullable: true}
	id.SetIdentity(deltalog.Identity{Start: 1, Step: step})
	return deltalog.NewMetadata(deltalog.Schema{Fields: []deltalog.Field{id}})
}

func marked(m *deltalog.Metadata, mark int64) *deltalog.Metadata {
	id := identityOf(m, "id")
	id.Mark, id.HasMark, m = mark, true, m.Clone()
	m.Schema.Find("id").SetIdentity(id)
	return m
}

func altered(m *deltalog.Metadata) *deltalog.Metadata {
	m = m.Clone()
	m.SetProperty("altered", "yes")
	return m
}

var protocol = &deltalog.Protocol{MinReaderVersion: 1, MinWriterVersion: 6}

// register adds a managed table to a catalog.
func register(t *testing.T, c *catalog.Catalog, name string) Ref {
	state := c.Known()
	ref := Ref{Location: c.NewTableLocation(name), Name: name, ID: state.NewID(), Managed: true}
	schema := state.Lookup(state.Lookup(catalog.Root, catalog.DefaultCatalog).ID, "default")
	change(t, c, catalog.Create{Object: catalog.Object{
		ID: ref.ID, Parent: schema.ID, Kind: catalog.KindTable, Name: name, Table: &catalog.Table{Location: ref.Location, Managed: true},
	}})
	return ref
}

func change(t *testing.T, c *catalog.Catalog, changes ...catalog.Change) {
	_, err := c.Commit(t.Context(), changes)
	require.NoError(t, err)
}

func requireConflict(t *testing.T, err error, text string) {
	t.Helper()
	require.True(t, sqlerr.Is(err, sqlerr.SerializationFailure), err)
	require.ErrorContains(t, err, text)
}
