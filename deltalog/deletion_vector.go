package deltalog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"deltad/objectstore"
)

// The storage types of a DeletionVector.
const (
	vectorInline   = "i"
	vectorRelative = "u"
	vectorAbsolute = "p"
)

const (
	vectorMagic     = 1681511377
	encodedUUIDSize = 20
	z85Alphabet     = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
)

// DeletedRows returns the positions, from 0, of the rows of a file that its deletion vector deletes. Without one, the set is empty.
func (s *Snapshot) DeletedRows(ctx context.Context, a *Add) (*roaring64.Bitmap, error) {
	dv := a.DeletionVector
	if dv == nil {
		return roaring64.New(), nil
	}
	var data []byte
	location, stored := s.vectorLocation(dv)
	if stored {
		var err error
		if data, err = s.readVector(ctx, location, dv); err != nil {
			return nil, err
		}
	} else {
		location = "in the log"
		decoded, ok := decodeZ85(dv.PathOrInlineDV)
		if dv.StorageType != vectorInline || !ok || dv.SizeInBytes < 0 || int(dv.SizeInBytes) > len(decoded) {
			return nil, newError(ErrCorrupt, "", "the log's deletion vector for %s is damaged", s.Locate(a.Path))
		}
		data = decoded[:dv.SizeInBytes]
	}
	rows, err := decodeBitmap(data)
	if err == nil && rows.GetCardinality() != uint64(dv.Cardinality) {
		err = fmt.Errorf("it holds %d rows, but the log says %d", rows.GetCardinality(), dv.Cardinality)
	}
	if err != nil {
		return nil, newError(ErrCorrupt, "", "the deletion vector %s for %s is damaged: %w", location, s.Locate(a.Path), err)
	}
	return rows, nil
}

// vectorLocation returns the file that holds a deletion vector, if it is kept in one.
func (s *Snapshot) vectorLocation(dv *DeletionVector) (string, bool) {
	if dv == nil {
		return "", false
	}
	if dv.StorageType == vectorAbsolute {
		return s.Locate(dv.PathOrInlineDV), true
	}
	split := len(dv.PathOrInlineDV) - encodedUUIDSize
	if dv.StorageType != vectorRelative || split < 0 {
		return "", false
	}
	id, ok := decodeZ85(dv.PathOrInlineDV[split:])
	if !ok {
		return "", false
	}
	return objectstore.Join(s.table.location, dv.PathOrInlineDV[:split], vectorFileName(uuid.UUID(id))), true
}

func vectorFileName(id uuid.UUID) string { return "deletion_vector_" + id.String() + ".bin" }

// readVector reads one entry of a file: a size, the bitmap and its checksum.
func (s *Snapshot) readVector(ctx context.Context, location string, dv *DeletionVector) ([]byte, error) {
	r, err := s.table.store.Open(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil, newError(ErrMissingFile, "", "deletion vector file %s is missing", location)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	offset, size := int64(0), int64(dv.SizeInBytes)
	if dv.Offset != nil {
		offset = int64(*dv.Offset)
	}
	offset = max(offset, 1) // the file starts with its format's version
	if size < 0 || offset+size+8 > r.Size() {
		return nil, corrupt(location, errors.New("it ends before the deletion vector does"))
	}
	entry := make([]byte, size+8)
	if _, err := io.ReadFull(io.NewSectionReader(r, offset, size+8), entry); err != nil {
		return nil, fmt.Errorf("read %s: %w", location, err)
	}
	data := entry[4 : 4+size]
	if int64(binary.BigEndian.Uint32(entry)) != size {
		return nil, newError(ErrCorrupt, "DELTA_DELETION_VECTOR_SIZE_MISMATCH", "file %s is damaged: a deletion vector has another size than the log says", location)
	}
	if binary.BigEndian.Uint32(entry[4+size:]) != crc32.ChecksumIEEE(data) {
		return nil, newError(ErrCorrupt, "DELTA_DELETION_VECTOR_CHECKSUM_MISMATCH", "file %s is damaged: a deletion vector has a wrong checksum", location)
	}
	return data, nil
}

// decodeBitmap reads the portable 64-bit format bucket by bucket, because roaring64 allocates by a count that it has not checked.
func decodeBitmap(data []byte) (rows *roaring64.Bitmap, err error) {
	defer recoverInto(&err)
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errors.New("it is not a Roaring bitmap")
	}
	r := bytes.NewReader(data[12:])
	previous := int64(-1)
	for range binary.LittleEndian.Uint64(data[4:]) {
		var key uint32
		if err := binary.Read(r, binary.LittleEndian, &key); err != nil {
			return nil, err
		}
		if int64(key) <= previous {
			return nil, errors.New("its buckets are out of order")
		}
		previous = int64(key)
		if _, err := roaring.New().ReadFrom(r); err != nil {
			return nil, err
		}
	}
	rows = roaring64.New()
	if _, err := rows.ReadFrom(bytes.NewReader(data[4:])); err != nil {
		return nil, err
	}
	return rows, nil
}

// recoverInto turns a panic of a library on damaged input into an error.
func recoverInto(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("%v", r)
	}
}

func decodeZ85(text string) ([]byte, bool) {
	if len(text)%5 != 0 {
		return nil, false
	}
	out := make([]byte, 0, len(text)/5*4)
	for ; text != ""; text = text[5:] {
		// Rust writers end with a short word, marking each byte that it lacks with a "#". No whole word starts with one.
		digits := text[:5]
		if len(text) == 5 {
			digits = strings.TrimLeft(digits, "#")
		}
		var word uint64
		for _, c := range []byte(digits) {
			digit := strings.IndexByte(z85Alphabet, c)
			if digit < 0 {
				return nil, false
			}
			word = word*85 + uint64(digit)
		}
		size := len(digits) - 1
		if size < 1 || word>>(8*size) != 0 {
			return nil, false
		}
		for i := size - 1; i >= 0; i-- {
			out = append(out, byte(word>>(8*i)))
		}
	}
	return out, true
}

// encodeZ85 takes a multiple of four bytes.
func encodeZ85(data []byte) string {
	out := make([]byte, len(data)/4*5)
	for i := range len(data) / 4 {
		word := binary.BigEndian.Uint32(data[4*i:])
		for j := 4; j >= 0; j-- {
			out[5*i+j], word = z85Alphabet[word%85], word/85
		}
	}
	return string(out)
}

// Is reports whether two descriptions, of which the second may be nil, are of one vector.
func (dv *DeletionVector) Is(other *DeletionVector) bool {
	return other != nil && dv.StorageType == other.StorageType && dv.PathOrInlineDV == other.PathOrInlineDV &&
		(dv.Offset == other.Offset || dv.Offset != nil && other.Offset != nil && *dv.Offset == *other.Offset)
}
