package catalog

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"
)

// A key of State.links is a kind of link, its target, keyEnd and the object's ID.
const (
	liesAt  = "l"
	clones  = "c"
	reads   = "r"
	indexed = "i"
	needs   = "n"
	ownedBy = "o"
	secures = "s"
	fires   = "t"
	// These lead to the objects of dropped tables.
	droppedAt     = "d"
	droppedClones = "k"

	keyEnd = "\x00"
)

func (id ID) text() string { return strconv.FormatUint(uint64(id), 10) }

// linksOf returns the keys by which an object is found from its folder, its sources, its indexes or what it reads or needs.
func linksOf(o *Object) (keys []string) {
	end := keyEnd + o.ID.text()
	for _, id := range o.Needs {
		keys = append(keys, needs+id.text()+end)
	}
	for _, id := range o.Security.needs() {
		keys = append(keys, secures+id.text()+end)
	}
	for _, t := range o.Triggers {
		for _, id := range t.Needs() {
			keys = append(keys, fires+id.text()+end)
		}
	}
	if o.Table != nil {
		keys = append(keys, liesAt+o.Table.Location+end)
		for _, source := range o.Table.ClonedFrom {
			keys = append(keys, clones+source+end)
		}
		for _, index := range o.Table.Indexes {
			keys = append(keys, indexed+nameKey(o.Parent, index.Name)+end)
		}
	}
	if o.Sequence != nil && o.Sequence.Table != Root {
		keys = append(keys, ownedBy+o.Sequence.Table.text()+end)
	}
	if o.View != nil {
		for _, id := range o.View.Reads {
			keys = append(keys, reads+id.text()+end)
		}
	}
	return keys
}

// linksOfDropped is linksOf for a dropped table. An external one has no claim on its folder.
func linksOfDropped(o *Object) (keys []string) {
	end := keyEnd + o.ID.text()
	if o.Table.Managed {
		keys = append(keys, droppedAt+o.Table.Location+end)
	}
	for _, source := range o.Table.ClonedFrom {
		keys = append(keys, droppedClones+source+end)
	}
	return keys
}

func withPrefix[V any](tree *btree.Map[string, V], prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Ascend(prefix, func(key string, v V) bool { return strings.HasPrefix(key, prefix) && yield(v) })
	}
}

// atOrIn returns the entries for a folder and for those in it.
func atOrIn[V any](tree *btree.Map[string, V], kind, folder string) []V {
	found := slices.Collect(withPrefix(tree, kind+folder+keyEnd))
	return slices.AppendSeq(found, withPrefix(tree, kind+strings.TrimSuffix(folder, "/")+"/"))
}

// overlapping is atOrIn with the entries for the folders that hold it.
func overlapping[V any](tree *btree.Map[string, V], kind, folder string) []V {
	found := atOrIn(tree, kind, folder)
	for i := range len(folder) - 1 {
		if folder[i] == '/' {
			found = slices.AppendSeq(found, withPrefix(tree, kind+folder[:max(i, 1)]+keyEnd))
		}
	}
	return found
}
