package catalog

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"deltad/objectstore"
)

// The format rises when an older deltad could misread what a newer one writes. A file gets the lowest that serves it.
const (
	firstFormat = 1
	// rolesFormat adds roles, grants, Relocate and the mark of an unfinished copy.
	rolesFormat = 2
	// formatVersion adds all that storedChange.format and Object.needsLastFormat list for it.
	formatVersion = 3
)

// record is the stored form of one commit.
type record struct {
	Format int `json:"format"`
	// ID makes the bytes unique, so that a writer can recognise its own record.
	ID      string         `json:"id"`
	Writer  string         `json:"writer,omitempty"`
	Changes []storedChange `json:"changes"`
}

// checkpoint is the stored form of a State.
type checkpoint struct {
	Format    int             `json:"format"`
	Version   int64           `json:"version"`
	Objects   []Object        `json:"objects"`
	Garbage   []string        `json:"garbage,omitempty"`
	Decisions []Decide        `json:"decisions,omitempty"`
	Roles     []*Role         `json:"roles,omitempty"`
	Clones    []*Table        `json:"clones,omitempty"`
	Defaults  []Default       `json:"defaults,omitempty"`
	Writers   []lastRecord    `json:"writers,omitempty"`
	Positions map[ID]Position `json:"positions,omitempty"`
	Dropped   []Dropped       `json:"dropped,omitempty"`
	// Unfinished marks a Copy.
	Unfinished bool `json:"unfinished,omitempty"`
}

// storedChange has exactly one field set, which points to a copy of the change.
type storedChange struct {
	Create          *Create          `json:"create,omitempty"`
	Alter           *Alter           `json:"alter,omitempty"`
	Rename          *Rename          `json:"rename,omitempty"`
	Drop            *Drop            `json:"drop,omitempty"`
	Collected       *Collected       `json:"collected,omitempty"`
	Decide          *Decide          `json:"decide,omitempty"`
	ForgetDecision  *ForgetDecision  `json:"forgetDecision,omitempty"`
	CreateRole      *CreateRole      `json:"createRole,omitempty"`
	AlterRole       *AlterRole       `json:"alterRole,omitempty"`
	DropRole        *DropRole        `json:"dropRole,omitempty"`
	Grant           *Grant           `json:"grant,omitempty"`
	Relocate        *Relocate        `json:"relocate,omitempty"`
	NoteClone       *NoteClone       `json:"noteClone,omitempty"`
	SetDefault      *SetDefault      `json:"setDefault,omitempty"`
	SetIndex        *SetIndex        `json:"setIndex,omitempty"`
	SetSecurity     *SetSecurity     `json:"setSecurity,omitempty"`
	SetTrigger      *SetTrigger      `json:"setTrigger,omitempty"`
	SetNeeds        *SetNeeds        `json:"setNeeds,omitempty"`
	Expect          *Expect          `json:"expect,omitempty"`
	Advance         *Advance         `json:"advance,omitempty"`
	RenameColumn    *RenameColumn    `json:"renameColumn,omitempty"`
	SetDefaultGrant *SetDefaultGrant `json:"setDefaultGrant,omitempty"`
	SetToken        *SetToken        `json:"setToken,omitempty"`
	SetRetention    *SetRetention    `json:"setRetention,omitempty"`
	SetJob          *SetJob          `json:"setJob,omitempty"`
	SetOptimization *SetOptimization `json:"setOptimization,omitempty"`
	Retain          *Retain          `json:"retain,omitempty"`
	RetainRest      *RetainRest      `json:"retainRest,omitempty"`
	Undrop          *Undrop          `json:"undrop,omitempty"`
	Expire          *Expire          `json:"expire,omitempty"`
}

func (c storedChange) format() int {
	switch {
	case c.Create != nil && c.Create.Object.needsLastFormat(),
		c.CreateRole != nil && c.CreateRole.Role.needsLastFormat(), c.AlterRole != nil && (c.AlterRole.CreateDB != nil || c.AlterRole.BypassRLS != nil || c.AlterRole.ValidUntil != nil),
		c.Grant != nil && (!c.Grant.isPlain() || c.Grant.Privileges >= MayReference),
		c.Alter != nil && (c.Alter.Sequence != nil || c.Alter.Type != nil || c.Alter.Derived != nil || c.Alter.Routine != nil),
		c.Alter != nil && (&Object{Kind: KindTable, Table: c.Alter.Table, View: c.Alter.View}).needsLastFormat():
		return formatVersion
	case c.Create != nil, c.Alter != nil, c.Rename != nil, c.Drop != nil, c.Collected != nil, c.Decide != nil, c.ForgetDecision != nil:
		return firstFormat
	case c.CreateRole != nil, c.AlterRole != nil, c.DropRole != nil, c.Grant != nil, c.Relocate != nil:
		return rolesFormat
	}
	return formatVersion
}

func (o *Object) needsLastFormat() bool {
	return !slices.Contains([]Kind{KindCatalog, KindSchema, KindTable, KindView}, o.Kind) || len(o.Needs)+len(o.Entries)+len(o.DefaultGrants) > 0 ||
		slices.ContainsFunc(o.AllGrants(), func(e Entry) bool { return e.Privileges >= MayReference }) ||
		o.Security != nil || o.View != nil && (o.View.Invoker || o.View.Barrier) ||
		o.Optimized != nil || o.LastJob > 0 ||
		len(o.Triggers) > 0 || o.View != nil && (o.View.Check != "" || slices.ContainsFunc(o.View.Columns, ViewColumn.HasDefault)) ||
		o.Table.hasMoves() || len(o.Table.indexes()) > 0 || o.Location != "" || o.RetainHours != nil || o.Derived != nil || o.View != nil && o.View.SparkNames
}

func (c Create) stored() storedChange         { return storedChange{Create: &c} }
func (c Alter) stored() storedChange          { return storedChange{Alter: &c} }
func (c Rename) stored() storedChange         { return storedChange{Rename: &c} }
func (c Drop) stored() storedChange           { return storedChange{Drop: &c} }
func (c Collected) stored() storedChange      { return storedChange{Collected: &c} }
func (c Decide) stored() storedChange         { return storedChange{Decide: &c} }
func (c ForgetDecision) stored() storedChange { return storedChange{ForgetDecision: &c} }
func (c CreateRole) stored() storedChange     { return storedChange{CreateRole: &c} }
func (c AlterRole) stored() storedChange      { return storedChange{AlterRole: &c} }
func (c DropRole) stored() storedChange       { return storedChange{DropRole: &c} }
func (c Grant) stored() storedChange          { return storedChange{Grant: &c} }
func (c Relocate) stored() storedChange       { return storedChange{Relocate: &c} }
func (c NoteClone) stored() storedChange      { return storedChange{NoteClone: &c} }
func (c SetDefault) stored() storedChange     { return storedChange{SetDefault: &c} }

func (c storedChange) change() Change {
	switch {
	case c.Create != nil:
		return *c.Create
	case c.Alter != nil:
		return *c.Alter
	case c.Rename != nil:
		return *c.Rename
	case c.SetTrigger != nil:
		return *c.SetTrigger
	case c.SetIndex != nil:
		return *c.SetIndex
	case c.SetSecurity != nil:
		return *c.SetSecurity
	case c.Expect != nil:
		return *c.Expect
	case c.SetNeeds != nil:
		return *c.SetNeeds
	case c.RenameColumn != nil:
		return *c.RenameColumn
	case c.SetDefaultGrant != nil:
		return *c.SetDefaultGrant
	case c.Advance != nil:
		return *c.Advance
	case c.Drop != nil:
		return *c.Drop
	case c.Collected != nil:
		return *c.Collected
	case c.Decide != nil:
		return *c.Decide
	case c.ForgetDecision != nil:
		return *c.ForgetDecision
	case c.CreateRole != nil:
		return *c.CreateRole
	case c.AlterRole != nil:
		return *c.AlterRole
	case c.DropRole != nil:
		return *c.DropRole
	case c.Grant != nil:
		return *c.Grant
	case c.Relocate != nil:
		return *c.Relocate
	case c.NoteClone != nil:
		return *c.NoteClone
	case c.SetDefault != nil:
		return *c.SetDefault
	case c.SetToken != nil:
		return *c.SetToken
	case c.SetRetention != nil:
		return *c.SetRetention
	case c.SetJob != nil:
		return *c.SetJob
	case c.SetOptimization != nil:
		return *c.SetOptimization
	case c.Retain != nil:
		return *c.Retain
	case c.RetainRest != nil:
		return *c.RetainRest
	case c.Undrop != nil:
		return *c.Undrop
	case c.Expire != nil:
		return *c.Expire
	}
	return nil
}

// mapLocations converts the locations that move with the warehouse.
func (c storedChange) mapLocations(convert func(string) string) storedChange {
	switch {
	case c.Create != nil:
		c.Create.Object.Table = c.Create.Object.Table.mapLocations(convert)
	case c.Alter != nil:
		c.Alter.Table = c.Alter.Table.mapLocations(convert)
	case c.Collected != nil:
		c.Collected.Location = convert(c.Collected.Location)
	case c.NoteClone != nil:
		c.NoteClone.Table = *c.NoteClone.Table.mapLocations(convert)
	}
	return c
}

func (t *Table) mapLocations(convert func(string) string) *Table {
	if t == nil {
		return nil
	}
	out := &Table{Location: t.Location, Managed: t.Managed, Moved: t.Moved, Indexes: t.Indexes}
	if t.Managed {
		out.Location = convert(t.Location)
	}
	for _, source := range t.ClonedFrom {
		out.ClonedFrom = append(out.ClonedFrom, convert(source))
	}
	return out
}

func isWhole(location string) bool {
	return strings.HasPrefix(location, "/") || objectstore.Scheme(location) != ""
}

func (s *State) relative(location string) string {
	if name, ok := objectstore.Relative(s.warehouse, location); ok {
		return name
	}
	return location
}

func (s *State) whole(location string) string {
	if isWhole(location) {
		return location
	}
	return objectstore.Join(s.warehouse, location)
}

// decode checks the format first, since a newer one may not fit our types.
func decode[T record | checkpoint](location string, data []byte) (T, error) {
	var (
		out    T
		header struct {
			Format int `json:"format"`
		}
	)
	if err := json.Unmarshal(data, &header); err != nil {
		return out, damaged(location, err.Error())
	}
	if header.Format > formatVersion {
		return out, newError(ErrNewerFormat, "", "catalog file %s has format %d, and this deltad knows formats up to %d: upgrade it", location, header.Format, formatVersion)
	}
	if header.Format < firstFormat {
		return out, damaged(location, "it has no format version")
	}
	if err := json.Unmarshal(data, &out); err != nil {
		return out, damaged(location, err.Error())
	}
	return out, nil
}

func damaged(location, reason string) error {
	return newError(ErrCorrupt, "", "catalog file %s is damaged: %s", location, reason)
}

// replay returns the state after the next record.
func (s *State) replay(location string, data []byte) (*State, error) {
	r, err := decode[record](location, data)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(r.Changes))
	for i, c := range r.Changes {
		if changes[i] = c.mapLocations(s.whole).change(); changes[i] == nil {
			return nil, damaged(location, "it holds an unknown change")
		}
	}
	next, err := s.Apply(changes)
	if err != nil {
		return nil, damaged(location, err.Error())
	}
	next.version++
	if slices.ContainsFunc(r.Changes, storedChange.changesObjects) {
		next.objectsVersion = next.version
	}
	next.noteWriter(r)
	return next, nil
}

func (c storedChange) changesObjects() bool {
	return c.Decide == nil && c.ForgetDecision == nil && (c.Advance == nil || c.Advance.From == nil)
}

func (s *State) checkpoint() checkpoint {
	c := checkpoint{Format: firstFormat, Version: s.version, Decisions: s.Decisions(), Roles: s.Roles(), Writers: s.writers}
	if c.Defaults = s.defaults; len(s.defaults) > 0 || slices.ContainsFunc(c.Roles, (*Role).needsLastFormat) {
		c.Format = formatVersion
	}
	for o := range s.Objects() {
		if s.HasRoles() || len(o.Grants) > 0 {
			c.Format = max(c.Format, rolesFormat)
		}
		if o.needsLastFormat() {
			c.Format = formatVersion
		}
		stored := *o
		stored.Table = o.Table.mapLocations(s.relative)
		c.Objects = append(c.Objects, stored)
	}
	c.Positions = maps.Collect(s.positions.Scan)
	for _, clone := range s.unnamed {
		c.Format, c.Clones = formatVersion, append(c.Clones, clone.mapLocations(s.relative))
	}
	for _, d := range s.dropped.Values() {
		stored := *d
		stored.Object.Table = d.Object.Table.mapLocations(s.relative)
		c.Format, c.Dropped = formatVersion, append(c.Dropped, stored)
	}
	for _, location := range s.Garbage() {
		c.Garbage = append(c.Garbage, s.relative(location))
	}
	return c
}

func readCheckpoint(warehouse, location string, data []byte) (*State, error) {
	c, err := decode[checkpoint](location, data)
	if err != nil {
		return nil, err
	}
	if c.Unfinished {
		return nil, newError(ErrCorrupt, "", "%s is a backup that is not finished: it is still running, or it failed", warehouse)
	}
	s := emptyState(warehouse)
	s.version, s.objectsVersion = c.Version, c.Version
	s.writers, s.defaults, s.roles = c.Writers, c.Defaults, map[string]*Role{}
	for _, role := range c.Roles {
		if role == nil {
			return nil, damaged(location, "it holds an empty role")
		}
		s.roles[role.Name] = role
	}
	for _, o := range c.Objects {
		if o.Table = o.Table.mapLocations(s.whole); o.Table != nil && o.Table.Managed && !s.mayManage(o.Table.Location) {
			return nil, damaged(location, "a managed table lies outside the warehouse")
		}
		s.put(&o)
	}
	for _, d := range c.Dropped {
		t := d.Object.Table.mapLocations(s.whole)
		if t == nil || len(d.Path) < 3 || t.Managed && !s.mayManage(t.Location) {
			return nil, damaged(location, "a retained table has no place in the warehouse")
		}
		d.Object.Table = t
		s.putDropped(&d)
	}
	for _, folder := range c.Garbage {
		if !s.mayManage(s.whole(folder)) {
			return nil, damaged(location, "a dropped table lies outside the warehouse")
		}
		s.discard(s.whole(folder))
	}
	for _, clone := range c.Clones {
		if clone == nil {
			return nil, damaged(location, "it holds an empty clone")
		}
		s.unnamed = append(s.unnamed, clone.mapLocations(s.whole))
	}
	for id, p := range c.Positions {
		s.positions.Set(id, p)
	}
	for _, d := range c.Decisions {
		s.decisions[d.ID] = d
	}
	return s, nil
}
