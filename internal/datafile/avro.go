package datafile

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/hamba/avro/v2"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"deltad/internal/copyformat"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// maxBlock bounds a block of an Avro file, packed or not. Writers end one at about 64 KB.
const maxBlock = 2 * copyformat.MaxRecordSize

var avroLimits = avro.WithReaderConfig(avro.Config{MaxByteSliceSize: maxBlock}.Freeze())

// Typed is a Reader of a file that declares its columns.
type Typed interface{ Fields() []types.Field }

// avroReader reads a container file, and gives its values as JSON. The library's own reader of containers takes some
// files that were cut short for whole, and trusts their sizes.
type avroReader struct {
	options *Options
	file    *avro.Reader
	sync    [16]byte
	codec   string

	fields  []types.Field
	names   []string
	columns []avroValue

	// block has so many rows left.
	block     avroInput
	left, row int64
	// ends has the start and the end of each column in the JSON of the last row.
	ends []int
}

func damagedAvro(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return malformed("the Avro data is damaged: %v", cause)
}

func newAvroReader(in io.Reader, o *Options, expected []string) (*avroReader, error) {
	r := &avroReader{options: o, file: avro.NewReader(in, 32<<10, avroLimits)}
	var magic [4]byte
	if r.file.Read(magic[:]); string(magic[:]) != "Obj\x01" {
		return nil, malformed("this is not an Avro container file")
	}
	meta := map[string]string{}
	for n, _ := r.file.ReadBlockHeader(); n > 0; n, _ = r.file.ReadBlockHeader() {
		for ; n > 0 && r.file.Error == nil; n-- {
			key := r.file.ReadString()
			meta[key] = r.file.ReadString()
		}
	}
	if r.file.Read(r.sync[:]); r.file.Error != nil {
		return nil, damagedAvro(r.file.Error)
	}
	schema, err := avro.ParseWithCache(meta["avro.schema"], "", &avro.SchemaCache{})
	if err != nil {
		return nil, malformed("the Avro schema cannot be read: %v", err)
	}
	record, ok := schema.(*avro.RecordSchema)
	if !ok {
		return nil, sqlerr.Unsupported("an Avro file whose rows are of type %s, and not records,", schema.Type())
	}
	_, legacy := meta["org.apache.spark.legacyDateTime"]
	compiler := avroCompiler{zone: o.Zone, legacy: legacy}
	if r.fields, r.columns, err = compiler.fields(record); err != nil {
		return nil, err
	}
	for i, f := range r.fields {
		r.fields[i].Name = o.asExpected(expected, f.Name)
		r.names = append(r.names, r.fields[i].Name)
	}
	r.codec, r.block.Reader = meta["avro.codec"], avro.NewReader(nil, 0, avroLimits)
	return r, nil
}

func (r *avroReader) Fields() []types.Field { return r.fields }
func (r *avroReader) Names() []string       { return r.names }
func (r *avroReader) Line() int64           { return r.row }
func (r *avroReader) Text() string          { return string(r.block.out) }
func (r *avroReader) Notation() Notation    { return Notation{options: r.options} }
func (r *avroReader) Remarks() []string     { return nil }

func (r *avroReader) Append(cells []Cell) ([]Cell, error) {
	for r.left == 0 {
		if err := r.nextBlock(); err != nil {
			return cells, err
		}
	}
	r.left--
	r.row++
	in := &r.block
	in.out, in.fault, r.ends = append(in.out[:0], '{'), nil, r.ends[:0]
	for i, read := range r.columns {
		in.key(r.names[i])
		r.ends = append(r.ends, len(in.out))
		read(in)
		r.ends = append(r.ends, len(in.out))
	}
	if in.write("}"); in.Error != nil {
		return cells, damagedAvro(in.Error)
	} else if in.fault != nil {
		return cells, r.options.badEncoding(in.fault)
	}
	text := string(in.out)
	for i := range r.columns {
		if value := text[r.ends[2*i]:r.ends[2*i+1]]; value != "null" {
			cells = append(cells, Cell{Column: i, Text: value, IsJSON: true})
		}
	}
	return cells, nil
}

func (r *avroReader) nextBlock() error {
	if r.block.Peek(); r.block.Error == nil {
		return damagedAvro(errors.New("a block is longer than its rows"))
	}
	if r.file.Peek(); errors.Is(r.file.Error, io.EOF) {
		return io.EOF
	}
	rows, data := r.file.ReadLong(), r.file.ReadBytes()
	var sync [16]byte
	if r.file.Read(sync[:]); r.file.Error != nil {
		return damagedAvro(r.file.Error)
	} else if sync != r.sync || rows < 0 {
		return damagedAvro(errors.New("a block does not end with the file's marker"))
	}
	data, err := unpackBlock(r.codec, data)
	if sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		return err
	} else if err != nil {
		return damagedAvro(err)
	}
	r.left, r.block.Error = rows, nil
	r.block.Reset(data)
	return nil
}

var errLongBlock = errors.New("a block is too long")

func unpackBlock(codec string, data []byte) ([]byte, error) {
	var unpacked io.Reader
	switch codec {
	case "", "null":
		return data, nil
	case "snappy":
		return unpackSnappy(data)
	case "deflate":
		unpacked = flate.NewReader(bytes.NewReader(data))
	case "bzip2":
		unpacked = bzip2.NewReader(bytes.NewReader(data))
	case "zstandard":
		decoder, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		unpacked = decoder
	default:
		return nil, sqlerr.Unsupported("the Avro codec %q", codec).WithHint("The codecs are null, deflate, snappy, zstandard and bzip2.")
	}
	data, err := io.ReadAll(io.LimitReader(unpacked, maxBlock+1))
	if len(data) > maxBlock {
		return nil, errLongBlock
	}
	return data, err
}

// unpackSnappy takes a block that ends with the checksum of its content.
func unpackSnappy(data []byte) ([]byte, error) {
	end := max(len(data)-crc32.Size, 0)
	if size, err := snappy.DecodedLen(data[:end]); err != nil {
		return nil, err
	} else if size > maxBlock {
		return nil, errLongBlock
	}
	unpacked, err := snappy.Decode(nil, data[:end])
	if err == nil && crc32.ChecksumIEEE(unpacked) != binary.BigEndian.Uint32(data[end:]) {
		err = errors.New("a block does not have its checksum")
	}
	return unpacked, err
}
