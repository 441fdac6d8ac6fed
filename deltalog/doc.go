// Package deltalog reads and writes the transaction log of Delta Lake tables. It knows no SQL and reads no rows.
//
// # Reading
//
//	table := deltalog.NewTable(objectstore.NewLocal(), "/data/orders")
//	snapshot, err := table.Latest(ctx)
//	for file := range snapshot.Files() {
//		// snapshot.Locate(file.Path) is the Parquet file; snapshot.DeletedRows gives the rows to leave out.
//	}
//
// [Snapshot.Matcher] skips files that cannot hold the rows wanted.
//
// # Writing
//
// Store Parquet files under names from [NewDataFile], describe each with an [Add] and [FileStats], and call [Table.Commit].
// A table's definition passes through [PrepareMetadata] first. Rules on rows, such as constraints, generated columns
// and identity values, are the caller's to enforce.
//
// # Upkeep
//
// After a commit, call [Table.Checkpoint] and [Table.CleanLog] if [Snapshot.CheckpointDue]. The Plan functions work out
// VACUUM, RESTORE, CLONE and OPTIMIZE, and leave committing and deleting to the caller.
//
// Tables and snapshots are safe for concurrent use.
package deltalog
