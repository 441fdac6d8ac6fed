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
//
// # Files
//
// The first word of a file's name is its subject:
//
//	table, snapshot  a table's cached state, and one version of it
//	log              actions and their JSON; listing the log and replaying it
//	checkpoint       reading and writing checkpoints
//	commit           writing a version; conflicts and row IDs
//	guard            noticing and mending commits that another writer overwrote
//	schema           types and fields; column mapping, type widening and the schema of data files
//	definition       what a table may be: properties, features and clustering
//	file             paths and checksums of data files
//	deletion_vector  reading and writing deletion vectors
//	stats            a file's statistics
//	skipping         finding the files that a predicate may match
//	history          commit times, time travel and the change feed
//	upkeep           plans for VACUUM, OPTIMIZE, RESTORE and CLONE; copying a table; cleaning the log
package deltalog
