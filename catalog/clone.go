package catalog

import (
	"slices"
	"strings"

	"deltad/objectstore"
)

// NoteClone records the sources of a shallow clone that has only a location, or with none forgets it.
type NoteClone struct {
	Table Table `json:"table"`
}

func (c NoteClone) apply(s *State) error {
	s.unnamed = slices.DeleteFunc(slices.Clone(s.unnamed), func(t *Table) bool { return t.Location == c.Table.Location })
	if len(c.Table.ClonedFrom) > 0 {
		s.unnamed = append(s.unnamed, &c.Table)
	}
	return s.checkSources(&c.Table)
}

func (t *Table) hasMoves() bool { return t != nil && len(t.Moved) > 0 }

// Clones returns the shallow clones that have a name and read files of the table at a location.
func (s *State) Clones(location string) []*Object {
	return atOrIn(s.links, clones, location)
}

// Unnamed returns the clones of NoteClone. Their folders may have been deleted since.
func (s *State) Unnamed() []*Table { return slices.Clone(s.unnamed) }

// UnnamedClones is Clones for those of Unnamed.
func (s *State) UnnamedClones(location string) (found []*Table) {
	for _, t := range s.unnamed {
		if slices.ContainsFunc(t.ClonedFrom, func(source string) bool { return objectstore.Within(location, source) }) {
			found = append(found, t)
		}
	}
	return found
}

// Entries returns all that is recorded of the table at a location, under any name or none.
func (s *State) Entries(location string) (found []*Table) {
	for _, o := range slices.AppendSeq(s.TablesAt(location), withPrefix(s.links, droppedAt+location+keyEnd)) {
		found = append(found, o.Table)
	}
	if i := slices.IndexFunc(s.unnamed, func(t *Table) bool { return t.Location == location }); i >= 0 {
		found = append(found, s.unnamed[i])
	}
	return found
}

// Follow returns where a file is now that the log of a shallow clone names by its whole location.
func (s *State) Follow(clone, file string) string {
	for _, t := range s.Entries(clone) {
		for from, to := range t.Moved {
			if name, ok := objectstore.Relative(from, file); ok {
				return objectstore.Join(to, name)
			}
		}
		if slices.ContainsFunc(t.ClonedFrom, func(source string) bool { return objectstore.Within(source, file) }) {
			return file
		}
		for _, source := range t.ClonedFrom {
			if folder, rest := s.homeOf(file); folder == source {
				return objectstore.Join(folder, rest)
			}
		}
	}
	return file
}

// Sources returns ClonedFrom for a table that is being registered, and whose log names files in some other folders.
func (s *State) Sources(folders []string) (sources []string) {
	for _, folder := range folders {
		if home, _ := s.homeOf(folder); home != "" && s.Keeps(home) {
			folder = home
		}
		if !s.IsGarbage(folder) {
			sources = append(sources, folder)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// homeOf takes a file for one of a managed table, wherever the warehouse was then. It returns the folder that this
// table would have here, or "", and the file's name in it. The names of such folders are unique.
func (s *State) homeOf(file string) (folder, name string) {
	const before = "/" + tablesFolder + "/"
	i := strings.LastIndex(file, before)
	if i < 0 {
		return "", ""
	}
	table, name, _ := strings.Cut(file[i+len(before):], "/")
	return objectstore.Join(s.warehouse, tablesFolder, table), name
}

// Follow is State.Follow by the last state that was read.
func (c *Catalog) Follow(clone, file string) string { return c.state.Load().Follow(clone, file) }

// ClonedFrom returns the folders whose files the table at a location reads as a shallow clone, by the last state that was read.
func (c *Catalog) ClonedFrom(clone string) (folders []string) {
	for _, entry := range c.state.Load().Entries(clone) {
		folders = append(folders, entry.ClonedFrom...)
	}
	return folders
}
