package deltalog

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"deltad/objectstore"
)

// WritesDeletionVectors reports whether rows may be deleted by deletion vectors instead of by rewriting their files.
func (s *Snapshot) WritesDeletionVectors() bool {
	return s.metadata.flag(propDeletionVectors) && slices.Contains(s.protocol.ReaderFeatures, featureDeletionVectors)
}

// VectorFile collects new deletion vectors for one file in a table's folder.
type VectorFile struct {
	snapshot *Snapshot
	id       uuid.UUID
	data     []byte
}

// NewVectorFile starts a file of deletion vectors.
func (s *Snapshot) NewVectorFile() *VectorFile {
	const formatVersion = 1
	return &VectorFile{snapshot: s, id: uuid.New(), data: []byte{formatVersion}}
}

// Size is the number of bytes so far.
func (v *VectorFile) Size() int { return len(v.data) }

// Delete returns the action that replaces a data file, which must have NumRecords, by itself without some more rows.
func (v *VectorFile) Delete(ctx context.Context, a *Add, rows *roaring64.Bitmap) (*Add, error) {
	deleted, err := v.snapshot.DeletedRows(ctx, a)
	if err != nil {
		return nil, err
	}
	deleted.Or(rows)
	return v.Replace(a, deleted)
}

// Replace is Delete for a caller who gives all the rows that are deleted by then.
func (v *VectorFile) Replace(a *Add, deleted *roaring64.Bitmap) (*Add, error) {
	bitmap, err := encodeBitmap(deleted)
	if err != nil {
		return nil, err
	}
	next := *a
	next.Stats, err = loosened(a)
	next.parsed, next.DeletionVector = nil, &DeletionVector{
		StorageType: vectorRelative, PathOrInlineDV: encodeZ85(v.id[:]), Offset: new(int32(len(v.data))),
		SizeInBytes: int32(len(bitmap)), Cardinality: int64(deleted.GetCardinality()),
	}
	v.data = binary.BigEndian.AppendUint32(v.data, uint32(len(bitmap)))
	v.data = binary.BigEndian.AppendUint32(append(v.data, bitmap...), crc32.ChecksumIEEE(bitmap))
	return &next, err
}

// loosened returns the statistics of a file whose least and greatest rows may be deleted.
func loosened(a *Add) (string, error) {
	if gjson.Get(a.Stats, "tightBounds").Type == gjson.False {
		return a.Stats, nil
	}
	var stats map[string]json.RawMessage
	if err := json.Unmarshal([]byte(a.Stats), &stats); err != nil {
		return "", newError(ErrCorrupt, "", "the statistics of %s are damaged: %w", a.Path, err)
	}
	stats["tightBounds"] = json.RawMessage("false")
	loose, err := marshal(stats)
	return string(loose), err
}

// Location is where the file belongs.
func (v *VectorFile) Location() string {
	return objectstore.Join(v.snapshot.table.location, vectorFileName(v.id))
}

// Bytes returns the file's content.
func (v *VectorFile) Bytes() []byte { return v.data }

func encodeBitmap(rows *roaring64.Bitmap) ([]byte, error) {
	rows.RunOptimize()
	data, err := rows.ToBytes()
	return append(binary.LittleEndian.AppendUint32(nil, vectorMagic), data...), err
}

// withOnly returns a file with an inline vector that hides all but some of its rows.
func withOnly(a *Add, rows *roaring64.Bitmap) (*Add, error) {
	total, ok := a.NumRecords()
	if !ok {
		return nil, newError(ErrCorrupt, "", "the log gives %s a deletion vector but no number of rows", a.Path)
	}
	return a.Hiding(roaring64.Flip(rows, 0, uint64(total)))
}

// Hiding returns a file with an inline vector in the place of its own. It is for reading, not for a commit.
func (a *Add) Hiding(hidden *roaring64.Bitmap) (*Add, error) {
	bitmap, err := encodeBitmap(hidden)
	only := *a
	only.DeletionVector = &DeletionVector{
		StorageType: vectorInline, PathOrInlineDV: encodeZ85(append(bitmap, 0, 0, 0)),
		SizeInBytes: int32(len(bitmap)), Cardinality: int64(hidden.GetCardinality()),
	}
	return &only, err
}
