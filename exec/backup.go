package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/confine"
	"deltad/exec/internal/txn"
	"deltad/objectstore"
)

const backupAttempts = 10

// BackupReport says what a backup holds.
type BackupReport struct {
	Location string
	// Moment is the time of its newest commit.
	Moment   time.Time
	Tables   []CopiedTable
	External []ExternalTable
}

// CopiedTable is a managed table in a backup.
type CopiedTable struct {
	Name         string
	Version      int64
	Files, Bytes int64
}

// ExternalTable is a table of which a backup holds only the name and the grants.
type ExternalTable struct {
	Name, Location string
	// Unread says why, of a shallow clone of a managed table, it is not known whether the backup has the files that it reads.
	Unread error
}

// Backup copies a warehouse as of one moment to an empty folder or URL, which can then be served. It only reads the
// warehouse, and servers may write to it meanwhile. What a failure leaves behind cannot be opened.
func Backup(ctx context.Context, options Options, destination string) (BackupReport, error) {
	locations, err := resolveLocations(options)
	if err != nil {
		return BackupReport{}, err
	}
	cache, err := cacheForBackup(options, locations)
	if err != nil {
		return BackupReport{}, fmt.Errorf("scratch folder: %w", err)
	}
	defer os.RemoveAll(cache)
	if err := locations.Stores.UseCache(cache, cmp.Or(options.CacheSize, defaultCacheSize)); err != nil {
		return BackupReport{}, err
	}
	b := &backup{from: locations.Warehouse, target: locations.Stores, begun: map[string]bool{}}
	if options.wrapStore != nil {
		b.target = options.wrapStore(b.target)
	}
	b.source = locations.Confine(b.target)
	if b.to, err = locations.Stores.Resolve(destination); err != nil {
		return BackupReport{}, fmt.Errorf("destination: %w", err)
	}
	if b.names, err = catalog.OpenExisting(ctx, b.target, b.from); err != nil {
		return BackupReport{}, err
	}
	if err := b.checkDestination(ctx); err != nil {
		return BackupReport{}, err
	}
	if err := makePrivate(b.to); err != nil {
		return BackupReport{}, err
	}
	if b.copy, err = catalog.StartCopy(ctx, b.target, b.to); err != nil {
		return BackupReport{}, err
	}
	return b.run(ctx, cmp.Or(options.Logger, zap.NewNop()))
}

// cacheForBackup makes the folder through which files pass to and from a bucket. It is not a server's, and not in the warehouse.
func cacheForBackup(options Options, locations confine.Locations) (string, error) {
	if options.Scratch == "" && objectstore.IsLocal(locations.Warehouse) {
		return os.MkdirTemp("", "deltad-backup-")
	}
	if err := os.MkdirAll(locations.Scratch, 0o750); err != nil {
		return "", err
	}
	return os.MkdirTemp(locations.Scratch, "backup-")
}

func (b *backup) run(ctx context.Context, log *zap.Logger) (BackupReport, error) {
	for attempt, previous := 1, ""; ; attempt++ {
		report, err := b.attempt(ctx)
		if err == nil {
			return report, nil
		}
		// What VACUUM, DROP or the log's clean-up took is not needed at a later moment. What stays missing is damage.
		if !isOvertaken(err) || err.Error() == previous || attempt == backupAttempts {
			return BackupReport{}, fmt.Errorf("%w\nThe unfinished backup at %s cannot be served: delete it", err, b.to)
		}
		previous = err.Error()
		log.Info("the backup moves on to a later moment", zap.String("because", previous))
	}
}

func isOvertaken(err error) bool {
	kinds := []error{deltalog.ErrMissingFile, deltalog.ErrNotATable, deltalog.ErrVersionNotFound, deltalog.ErrCorrupt, catalog.ErrTrimmed}
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

type backup struct {
	from, to       string
	source, target objectstore.Store
	names          *catalog.Catalog
	copy           catalog.Copy
	// begun holds the locations of the tables that any attempt has copied from.
	begun map[string]bool
}

func (b *backup) checkDestination(ctx context.Context) error {
	if objectstore.Within(b.from, b.to) || objectstore.Within(b.to, b.from) {
		return fmt.Errorf("the destination %s overlaps the warehouse %s", b.to, b.from)
	}
	for object, err := range b.target.List(ctx, b.to, objectstore.ListOptions{Recursive: true}) {
		return cmp.Or(err, fmt.Errorf("the destination %s is not empty: it holds %s", b.to, object.Location))
	}
	return nil
}

func (b *backup) placeOf(location string) string {
	name, _ := objectstore.Relative(b.from, location)
	return objectstore.Join(b.to, name)
}

func (b *backup) attempt(ctx context.Context) (BackupReport, error) {
	consistent, err := txn.TakeConsistentSnapshot(ctx, b.source, b.names, b.from)
	if err != nil {
		return BackupReport{}, err
	}
	report := BackupReport{Location: b.to, Moment: consistent.Moment}
	tables := txn.StoredTables(consistent.Catalog)
	// The youngest first, since they are the likeliest to be dropped.
	slices.SortFunc(tables, func(x, y *catalog.Object) int { return y.Created.Compare(x.Created) })
	for _, o := range tables {
		copied := CopiedTable{Name: strings.Join(consistent.Catalog.Path(o.ID), ".")}
		if d := consistent.Catalog.Dropped(o.ID); d != nil {
			copied.Name = strings.Join(d.Path, ".") + " (dropped)"
		}
		if err := b.copyTable(ctx, consistent, o, &copied); err != nil {
			return report, fmt.Errorf("table %s: %w", copied.Name, err)
		}
		report.Tables = append(report.Tables, copied)
	}
	slices.SortFunc(report.Tables, func(x, y CopiedTable) int { return strings.Compare(x.Name, y.Name) })
	if report.External, err = b.externalTables(ctx, consistent.Catalog); err != nil {
		return report, err
	}
	for _, o := range tables {
		delete(b.begun, o.Table.Location)
	}
	for dropped := range b.begun {
		if err := b.target.DeleteAll(ctx, b.placeOf(dropped)); err != nil {
			return report, err
		}
	}
	state, err := consistent.Catalog.Apply(settledChanges(consistent.Catalog))
	if err != nil {
		return report, err
	}
	return report, b.copy.Finish(ctx, state)
}

func (b *backup) copyTable(ctx context.Context, consistent *txn.ConsistentSnapshot, o *catalog.Object, copied *CopiedTable) error {
	snapshot, decided, err := consistent.Table(ctx, o)
	if err != nil {
		return err
	}
	b.begun[o.Table.Location] = true
	result, err := snapshot.CopyTo(ctx, deltalog.NewTable(b.target, b.placeOf(o.Table.Location)), decided)
	if err != nil {
		return err
	}
	copied.Version, copied.Files, copied.Bytes = snapshot.Version(), result.Files, result.Bytes
	if decided != nil {
		copied.Version++
	}
	// A DROP that is under way may have taken a part of the history, which would pass for the work of VACUUM.
	now, err := b.names.Latest(ctx)
	if err == nil && !now.Keeps(o.Table.Location) {
		return fmt.Errorf("%w: %s was dropped", deltalog.ErrNotATable, o.Table.Location)
	}
	return err
}

// settledChanges make a catalog fit the copy, where decisions are applied, dropped tables are gone, and clones have their own files.
func settledChanges(state *catalog.State) (changes []catalog.Change) {
	for _, d := range state.Decisions() {
		changes = append(changes, catalog.ForgetDecision{ID: d.ID})
	}
	for _, location := range state.Garbage() {
		changes = append(changes, catalog.Collected{Location: location})
	}
	for _, o := range txn.ManagedTables(state) {
		changes = append(changes, catalog.Alter{ID: o.ID, Table: &catalog.Table{Location: o.Table.Location, Managed: true}})
	}
	return changes
}

func (b *backup) externalTables(ctx context.Context, state *catalog.State) (tables []ExternalTable, _ error) {
	add := func(name string, entry *catalog.Table) error {
		t := ExternalTable{Name: name, Location: entry.Location}
		if slices.ContainsFunc(entry.ClonedFrom, func(source string) bool { return objectstore.Within(b.from, source) }) {
			var s *deltalog.Snapshot
			if s, t.Unread = deltalog.NewTable(b.source, entry.Location).Following(state.Follow).Latest(ctx); t.Unread == nil {
				if err := s.CopySources(ctx, b.from, b.target, b.to); err != nil {
					return fmt.Errorf("table %s: %w", name, err)
				}
			}
		}
		tables = append(tables, t)
		return nil
	}
	for o := range state.Objects() {
		if o.Table != nil && !o.Table.Managed {
			if err := add(strings.Join(state.Path(o.ID), "."), o.Table); err != nil {
				return nil, err
			}
		}
	}
	for _, entry := range state.Unnamed() {
		if err := add("delta.`"+entry.Location+"`", entry); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(tables, func(x, y ExternalTable) int { return strings.Compare(x.Name, y.Name) })
	return tables, nil
}
