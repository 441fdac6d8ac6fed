package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"deltad/objectstore"
)

const (
	// Checkpoints are one commit apart for every actionsPerSpacing actions that they hold, up to widestSpacing, which
	// bounds what a first read replays. A table that is seldom written gets one after longestCheckpointWait anyway.
	actionsPerSpacing     = 4
	widestSpacing         = 1000
	longestCheckpointWait = time.Hour
	// Replaying a commit takes about as long as reading this many tombstones, so a table with very many can wait longer.
	tombstonesPerSpacing = 100

	checkpointRowGroupSize = 50_000
	// actionCountKey is an entry in the footer of our checkpoints. Parquet has checksums for pages only,
	// and damage to the footer or a page's header could otherwise hide actions.
	actionCountKey = "deltad.actions"
)

// checkpointEntry is a row of a classic checkpoint, with one field set.
type checkpointEntry struct {
	Txn            *Txn                `parquet:"txn,optional"`
	Add            *checkpointAdd      `parquet:"add,optional"`
	Remove         *checkpointRemove   `parquet:"remove,optional"`
	Metadata       *storedMetadata     `parquet:"metaData,optional"`
	Protocol       *checkpointProtocol `parquet:"protocol,optional"`
	DomainMetadata *DomainMetadata     `parquet:"domainMetadata,optional"`
	// Checkpoint makes it a V2 checkpoint, which may have a classic name and need have no sidecars.
	Checkpoint *checkpointMetadata `parquet:"checkpointMetadata,optional"`
}

// checkpointAdd gives the schema alone; writeAdds fills it.
type checkpointAdd struct {
	Path                    string             `parquet:"path"`
	PartitionValues         map[string]*string `parquet:"partitionValues"`
	Size                    int64              `parquet:"size"`
	ModificationTime        int64              `parquet:"modificationTime"`
	DataChange              bool               `parquet:"dataChange"`
	Stats                   string             `parquet:"stats,optional"`
	Tags                    map[string]string  `parquet:"tags,optional"`
	DeletionVector          *DeletionVector    `parquet:"deletionVector,optional"`
	BaseRowID               *int64             `parquet:"baseRowId,optional"`
	DefaultRowCommitVersion *int64             `parquet:"defaultRowCommitVersion,optional"`
	ClusteringProvider      string             `parquet:"clusteringProvider,optional"`
}

type checkpointRemove struct {
	Path                    string             `parquet:"path"`
	DeletionTimestamp       int64              `parquet:"deletionTimestamp,optional"`
	DataChange              bool               `parquet:"dataChange"`
	ExtendedFileMetadata    bool               `parquet:"extendedFileMetadata"`
	PartitionValues         map[string]*string `parquet:"partitionValues"`
	Size                    int64              `parquet:"size"`
	DeletionVector          *DeletionVector    `parquet:"deletionVector,optional"`
	BaseRowID               *int64             `parquet:"baseRowId,optional"`
	DefaultRowCommitVersion *int64             `parquet:"defaultRowCommitVersion,optional"`
}

type checkpointMetadata struct {
	Version int64 `parquet:"version"`
}

type checkpointProtocol struct {
	MinReaderVersion int32    `parquet:"minReaderVersion"`
	MinWriterVersion int32    `parquet:"minWriterVersion"`
	ReaderFeatures   []string `parquet:"readerFeatures,optional,list"`
	WriterFeatures   []string `parquet:"writerFeatures,optional,list"`
}

// CheckpointDue reports whether this version should get a checkpoint. Each repeats all files and tombstones, so unless the
// table sets its own interval, they are spaced in proportion to their size: together they then grow as the commits do.
func (s *Snapshot) CheckpointDue() bool {
	if s.staged || s.version <= 0 {
		return false
	} else if due := s.lacksBarrier(); due || s.version%s.metadata.CheckpointInterval() != 0 {
		return due
	}
	last := s.table.checkpointed.Load()
	if s.metadata.text(propCheckpointInterval) != "" || last == nil || time.Since(last.ModTime) > longestCheckpointWait {
		return true
	}
	// Spared tombstones count, or a small and busy table would get a hundred checkpoints a second.
	tombstones := int64(s.tombstones.Len())
	spacing := min((int64(s.files.Len())+tombstones+s.spared)/actionsPerSpacing, widestSpacing)
	return s.version-last.version >= max(spacing, tombstones/tombstonesPerSpacing)
}

func (t *Table) noteCheckpoint(c logEntry) {
	if last := t.checkpointed.Load(); last == nil || last.version < c.version {
		t.checkpointed.CompareAndSwap(last, &c)
	}
}

// Checkpoint writes a classic checkpoint of a committed snapshot, and then _last_checkpoint. It needs no lock.
// It does nothing if the table has been deleted or replaced since, or one of the snapshot's commits has.
func (t *Table) Checkpoint(ctx context.Context, s *Snapshot) error {
	if err := s.checkUpkeep(); err != nil {
		return err
	}
	data, rows, err := s.encodeCheckpoint(ctx)
	if err != nil {
		return fmt.Errorf("checkpoint version %d of %s: %w", s.version, t.location, err)
	}
	if err := t.Verify(ctx); err != nil || s.isTainted() {
		return err
	}
	if ok, err := s.anchored(ctx); !ok {
		return err
	}
	err = t.putCheckpoint(ctx, data, lastCheckpoint{Version: s.version, Size: rows, SizeInBytes: int64(len(data)), NumOfAddFiles: int64(s.NumFiles())})
	if s.isTainted() {
		return errors.Join(err, t.withdrawSummaries(ctx, s.version))
	}
	return err
}

func (t *Table) putCheckpoint(ctx context.Context, data []byte, about lastCheckpoint) error {
	_, err := t.store.PutIfAbsent(ctx, t.checkpointLocation(about.Version), data)
	if err != nil && !errors.Is(err, objectstore.ErrExists) {
		return err
	}
	t.noteCheckpoint(logEntry{objectstore.Object{ModTime: time.Now()}, about.Version})
	if err != nil || t.checkpointHint(ctx) > about.Version {
		return nil // the hint is the other writer's to set, since it must match that file
	}
	hint, err := json.Marshal(about)
	if err != nil {
		return err
	}
	if err := t.dropHintChecksum(ctx); err != nil {
		return err
	}
	return t.store.Put(ctx, t.hintLocation(), bytes.NewReader(hint))
}

func (t *Table) checkpointLocation(version int64) string {
	return fmt.Sprintf("%s/%020d.checkpoint.parquet", t.log, version)
}

// checkUpkeep guards the work that takes a snapshot for the committed truth.
func (s *Snapshot) checkUpkeep() error {
	if s.staged {
		return errStaged
	}
	if s.version < 0 {
		return s.table.notATable()
	}
	return s.CheckWrite()
}

func (s *Snapshot) encodeCheckpoint(ctx context.Context) (data []byte, rows int64, err error) {
	const usualRowSize = 100
	var out bytes.Buffer
	out.Grow(s.NumFiles() * usualRowSize)
	w := parquet.NewGenericWriter[checkpointEntry](&out,
		parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.MaxRowsPerRowGroup(checkpointRowGroupSize), parquet.PageBufferSize(64<<10), parquet.SkipPageBounds("add", "stats"))
	actions := 0
	batch := make([]checkpointEntry, 0, 256)
	for entry := range s.checkpointEntries() {
		if entry.Checkpoint == nil {
			actions++
		}
		if rows++; len(batch) == cap(batch) {
			if _, err := w.Write(batch); err != nil || ctx.Err() != nil {
				return nil, 0, errors.Join(err, ctx.Err())
			}
			batch = batch[:0]
		}
		batch = append(batch, entry)
	}
	if _, err := w.Write(batch); err != nil {
		return nil, 0, err
	}
	if err := writeAdds(ctx, w, s.Files()); err != nil {
		return nil, 0, err
	}
	rows, actions = rows+int64(s.NumFiles()), actions+s.NumFiles()
	w.SetKeyValueMetadata(actionCountKey, strconv.Itoa(actions))
	if err := w.Close(); err != nil {
		return nil, 0, err
	}
	return out.Bytes(), rows, nil
}

// checkpointEntries yields all but the live files.
func (s *Snapshot) checkpointEntries() iter.Seq[checkpointEntry] {
	p := &checkpointProtocol{MinReaderVersion: int32(s.protocol.MinReaderVersion), MinWriterVersion: int32(s.protocol.MinWriterVersion)}
	if p.MinReaderVersion >= featureReaderVersion {
		p.ReaderFeatures = append([]string{}, s.protocol.ReaderFeatures...)
	}
	if p.MinWriterVersion >= featureWriterVersion {
		p.WriterFeatures = append([]string{}, s.protocol.WriterFeatures...)
	}
	fileCutoff, txnCutoff := cutoffMillis(s.metadata.DeletedFileRetention()), cutoffMillis(s.metadata.retention(propTxnRetention, forever))
	return func(yield func(checkpointEntry) bool) {
		if !yield(checkpointEntry{Protocol: p}) || !yield(checkpointEntry{Metadata: s.metadata.stored()}) {
			return
		}
		if slices.Contains(p.ReaderFeatures, featureV2Checkpoint) && !yield(checkpointEntry{Checkpoint: &checkpointMetadata{s.version}}) {
			return
		}
		for txn := range values(s.txns) {
			if (txn.LastUpdated == 0 || txn.LastUpdated > txnCutoff) && !yield(checkpointEntry{Txn: txn}) {
				return
			}
		}
		for domain := range values(s.domains) {
			if !yield(checkpointEntry{DomainMetadata: domain}) {
				return
			}
		}
		for r := range s.removes() {
			if r.DeletionTimestamp > fileCutoff && !yield(checkpointEntry{Remove: &checkpointRemove{
				Path: r.Path, DeletionTimestamp: r.DeletionTimestamp, ExtendedFileMetadata: r.ExtendedFileMetadata,
				PartitionValues: r.PartitionValues.nullable(), Size: r.Size, DeletionVector: r.DeletionVector,
				BaseRowID: r.BaseRowID, DefaultRowCommitVersion: r.DefaultRowCommitVersion,
			}}) {
				return
			}
		}
	}
}
