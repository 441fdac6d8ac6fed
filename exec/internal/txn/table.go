package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/lock"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Ref says which table to open.
type Ref struct {
	Location string
	// Name is for messages.
	Name string
	// ID is the table in the catalog, or zero for a folder that is not in it.
	ID      catalog.ID
	Managed bool
}

// Table is a Delta table as one transaction sees it.
type Table struct {
	Ref

	txn    *Txn
	shared *sharedTable
	// base is committed. root is base with the decided commit that it still lacks, if any; view is root with changes.
	base, root, view *deltalog.Snapshot
	changes          []Change
	// rows, unless nil, holds edits that come after all changes, and are not in view. laidOver is view with them, as of Load.
	rows     *rowLog
	laidOver *deltalog.Snapshot
	// local maps the paths of staged files to where they are until the commit.
	local map[string]string
	// placed lists files that are in the table's folder already, and go again unless the transaction commits.
	placed []string
	// announced is when the folder of a new managed table was first written to.
	announced time.Time
	reads     []deltalog.ReadSet
	// generation is that of the lease, once it is taken.
	generation int64

	// temporary is set for a table that lies in the server's scratch folder, for one session.
	temporary bool
	addressed bool
	uses      int
	watcher   func(context.Context) error
	freshness freshness
	// locked keeps out other sessions of this server, and leased the other servers, until the transaction ends.
	locked  lock.Modes
	leased  bool
	use     use
	outcome outcome
}

// freshness says whether base and root are what the running statement should see.
type freshness uint8

const (
	stale freshness = iota
	loaded
)

// use says how far a transaction rests on a table's rows.
type use uint8

const (
	unread use = iota
	scanned
	// dependedOn means that a change to the table itself rests on what was read, which reads describes.
	dependedOn
)

// outcome says what has become of the changes, and so of the files that were put in the table's folder.
type outcome uint8

const (
	// uncommitted files are deleted when the transaction ends.
	uncommitted outcome = iota
	committed
	inDoubt
)

// Change is what one statement does to a table.
type Change struct {
	// Operation is the name in the table's history. Without one the change is not worth a commit of its own.
	Operation  string
	Parameters deltalog.TextMap
	Metrics    Metrics
	Actions    []deltalog.Action
	// Afresh marks a table that is created or replaced, so that its identity columns start again.
	Afresh bool

	reserved *reservation
}

// Metrics are the counts in a table's history.
type Metrics map[string]int64

// Table returns the transaction's state of a table without reading it.
func (t *Txn) Table(ref Ref) *Table {
	tb := t.byLocation[ref.Location]
	listed := tb != nil && !tb.Managed
	if tb == nil {
		tb = &Table{txn: t, shared: t.m.tables.open(ref.Location)}
		if t.IsTemporary(t.state.Get(ref.ID)) {
			tb.temporary = true
		}
		t.tables, t.byLocation[ref.Location] = append(t.tables, tb), tb
	}
	if tb.Ref = ref; !ref.Managed && !listed {
		t.external = append(t.external, tb)
	}
	return tb
}

// Definition returns a snapshot to bind a statement by. It changes nothing in the transaction, and asks the store only
// about a table that this server has never read. So it may be out of date, which shows once the table is loaded.
func (t *Txn) Definition(ctx context.Context, ref Ref) (*deltalog.Snapshot, error) {
	if tb := t.byLocation[ref.Location]; tb != nil && tb.view != nil && (!tb.isNew() || tb.Dirty()) {
		return tb.view, nil
	}
	log := t.m.tables.open(ref.Location).log
	if known := log.Known(); known != nil {
		return known, nil
	}
	return log.Latest(ctx)
}

// Txn returns the transaction that sees the table so.
func (tb *Table) Txn() *Txn { return tb.txn }

// Log returns the table's committed history.
func (tb *Table) Log() *deltalog.Table { return tb.shared.log }

// Snapshot returns the table with the transaction's own changes, as of the last Load.
func (tb *Table) Snapshot() *deltalog.Snapshot { return cmp.Or(tb.laidOver, tb.view) }

// Committed returns the table without the transaction's own changes.
func (tb *Table) Committed() *deltalog.Snapshot { return tb.root }

// Dirty reports whether there is something to commit.
func (tb *Table) Dirty() bool {
	return tb.hasEdits() || slices.ContainsFunc(tb.changes, func(c Change) bool { return c.Operation != "" })
}

// IsTemporary reports whether the table is in the server's scratch folder, for one session.
func (tb *Table) IsTemporary() bool { return tb.temporary }

func (tb *Table) isNew() bool { return tb.base != nil && tb.base.Version() < 0 }

// Load makes Snapshot what the current statement should see.
func (tb *Table) Load(ctx context.Context) (err error) {
	if err = tb.LoadDefinition(ctx); err == nil {
		err = tb.Flush(ctx)
	}
	if err == nil && tb.hasEdits() {
		tb.laidOver, err = tb.View().Files(ctx, tb.txn.ScratchPath)
	}
	return err
}

// LoadDefinition is Load for a statement that reads rows, if at all, through a View. Snapshot may lack the transaction's edits.
func (tb *Table) LoadDefinition(ctx context.Context) error {
	if err := tb.noteUse(ctx); err != nil {
		return err
	}
	tb.laidOver = nil
	if tb.isNew() && !tb.Dirty() {
		tb.base, tb.freshness = nil, stale // its creation was rolled back
	}
	if tb.freshness == loaded || tb.isNew() {
		return nil
	}
	base, root, err := tb.visible(ctx)
	if err != nil {
		return tb.explainMissing(ctx, err)
	}
	if tb.txn.KeepsSnapshots() {
		tb.txn.releases = append(tb.txn.releases, tb.txn.m.Pin(root))
	}
	tb.freshness, tb.txn.fresh = loaded, append(tb.txn.fresh, tb)
	if root == tb.root {
		return nil
	}
	if tb.Dirty() {
		if err := tb.canMoveTo(ctx, root); err != nil {
			return err
		}
	}
	tb.base, tb.root = base, root
	return tb.rebuild()
}

func (tb *Table) visible(ctx context.Context) (base, root *deltalog.Snapshot, err error) {
	t := tb.txn
	if base = t.prefetched[tb.Location]; base == nil {
		if base, err = tb.Log().Latest(ctx); err != nil {
			return nil, nil, err
		}
	}
	if tb.IsHeld() && !tb.temporary && !t.KeepsSnapshots() {
		if preparedFor(base) != 0 {
			base, err = t.m.resolvePrepared(ctx, tb)
		}
		return base, base, err
	}
	if old := t.m.readers.versionFor(t, &tb.shared.versions); old != nil {
		base = old
	}
	if !tb.Managed || tb.IsTemporary() {
		return base, base, nil
	}
	if t.KeepsSnapshots() && t.asOf.Get(tb.ID) == nil {
		return nil, nil, conflict("table %s was created after this transaction began to read", tb.Name)
	}
	if base, err = tb.atMoment(ctx, base); err != nil {
		return nil, nil, err
	}
	return tb.asDecided(ctx, base)
}

// explainMissing tells a table that was dropped under the statement from one that is damaged.
func (tb *Table) explainMissing(ctx context.Context, err error) error {
	if tb.Managed && errors.Is(err, deltalog.ErrNotATable) {
		if state, stateErr := tb.txn.m.Catalog.Latest(ctx); stateErr == nil && state.Get(tb.ID) == nil {
			return conflict("table %s was dropped", tb.Name)
		}
	}
	return err
}

// canMoveTo checks that the staged changes still hold on a later version.
func (tb *Table) canMoveTo(ctx context.Context, later *deltalog.Snapshot) error {
	if !tb.onlyAppends() {
		_, err := tb.base.CheckConflicts(ctx, deltalog.Commit{Actions: tb.actions(), Read: tb.readSet()})
		return err
	}
	if tb.root.Fingerprint() != later.Fingerprint() {
		return definitionConflict(tb.Name)
	}
	return later.CheckWrite()
}

func definitionConflict(tableName string) error {
	return conflict("[DELTA_METADATA_CHANGED] the definition of table %s changed", tableName)
}

// onlyAppends reports whether the changes depend on nothing but the table's definition.
func (tb *Table) onlyAppends() bool {
	if tb.use == dependedOn {
		return false
	}
	for _, action := range tb.actions() {
		switch a := action.(type) {
		case *deltalog.Add:
		case *deltalog.Remove:
			if tb.local[a.Path] == "" {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func (tb *Table) actions() []deltalog.Action {
	var actions []deltalog.Action
	for _, c := range tb.changes {
		actions = append(actions, c.Actions...)
	}
	return actions
}

func (tb *Table) rebuild() (err error) {
	tb.view, tb.laidOver = tb.root, nil
	if actions := tb.actions(); len(actions) > 0 {
		tb.view, err = tb.root.Apply(actions)
	}
	return err
}

// StartEmpty makes the table one that the transaction creates. Its first commit decides a race with other servers.
func (tb *Table) StartEmpty(ctx context.Context) error {
	empty := tb.Log().Empty()
	tb.base, tb.root, tb.view, tb.freshness = empty, empty, empty, loaded
	tb.txn.fresh = append(tb.txn.fresh, tb)
	_, err := tb.lock(ctx, lock.Exclusive, ast.Block)
	return err
}

// Stage adds a change, which the transaction's later statements see.
func (tb *Table) Stage(c Change) error {
	if err := tb.checkAtomicity(); err != nil {
		return err
	}
	if tb.hasEdits() && slices.ContainsFunc(c.Actions, disturbsEdits) {
		return sqlerr.New(sqlerr.InternalError, "table %s was changed without being loaded", tb.Name)
	}
	return tb.stage(c)
}

func disturbsEdits(action deltalog.Action) bool {
	_, removes := action.(*deltalog.Remove)
	return removes || isDefinition(action)
}

// checkAtomicity refuses a write that could not commit atomically with the transaction's others.
func (tb *Table) checkAtomicity() error {
	others := tb.txn.tables
	if tb.Managed {
		others = tb.txn.external
	}
	for _, other := range others {
		if other != tb && other.Dirty() && !tb.IsTemporary() && !other.IsTemporary() && (!tb.Managed || !other.Managed) {
			return sqlerr.Unsupported("writing %s and %s in one transaction", other.Name, tb.Name).
				WithHint("A transaction that writes an external table may write no other table.")
		}
	}
	return nil
}

func (tb *Table) stage(c Change) error {
	if len(c.Actions) == 0 {
		tb.changes = append(tb.changes, c)
		return nil
	}
	view, err := tb.view.Apply(c.Actions)
	if err != nil {
		return err
	}
	tb.view, tb.laidOver, tb.changes = view, nil, append(tb.changes, c)
	return nil
}

// Keep records where a new data file is until the commit moves it into the table.
func (tb *Table) Keep(add *deltalog.Add, localPath string) {
	if tb.local == nil {
		tb.local = map[string]string{}
	}
	tb.local[add.Path] = localPath
}

// Place runs work that copies files straight into the table's folder, and takes over those that it returns.
func (tb *Table) Place(ctx context.Context, work func() ([]string, error)) error {
	if err := tb.announce(ctx); err != nil {
		return err
	}
	locations, err := work()
	tb.placed = append(tb.placed, locations...)
	return err
}

// PlaceVectors puts a file of deletion vectors in the table's folder, where later statements read it.
func (tb *Table) PlaceVectors(ctx context.Context, vectors *deltalog.VectorFile) error {
	if err := tb.announce(ctx); err != nil {
		return err
	}
	upload, err := tb.uploadOfVectors(vectors)
	if err != nil {
		return err
	}
	return upload(ctx)
}

// LocalPath returns where a staged file is, or "" for one that is in the table.
func (tb *Table) LocalPath(add *deltalog.Add) string { return tb.local[add.Path] }

// NoteRead records that a statement read the table. Depends is set when a change to this table rests on what it read.
func (tb *Table) NoteRead(depends *deltalog.ReadSet) {
	tb.use = max(tb.use, scanned)
	if depends != nil {
		tb.use, tb.reads = dependedOn, append(tb.reads, *depends)
	}
}

func (tb *Table) readSet() *deltalog.ReadSet {
	if tb.use != dependedOn {
		return nil
	}
	reads := tb.reads // the log remembers the set for a while, which must not keep the transaction alive
	all := &deltalog.ReadSet{Matches: func(add *deltalog.Add) bool {
		return slices.ContainsFunc(reads, func(r deltalog.ReadSet) bool { return r.Matches == nil || r.Matches(add) })
	}}
	all.Serializable = tb.txn.options.Isolation == ast.Serializable
	for _, r := range tb.reads {
		all.Files, all.Serializable = append(all.Files, r.Files...), all.Serializable || r.Serializable
	}
	return all
}

// Staged counts the changes and the edits of single rows.
func (tb *Table) Staged() int {
	if tb.rows == nil {
		return len(tb.changes)
	}
	return len(tb.changes) + len(tb.rows.statements)
}

// Writes returns how many of the staged changes do anything.
func (tb *Table) Writes() (n int) {
	if tb.hasEdits() {
		n++
	}
	for _, c := range tb.changes {
		if len(c.Actions) > 0 {
			n++
		}
	}
	return n
}
