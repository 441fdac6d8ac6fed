package datafile

import (
	"cmp"
	"encoding/base64"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hamba/avro/v2"
	"github.com/shopspring/decimal"

	"deltad/internal/copyformat"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// avroInput is a block that is being turned into JSON. A fault spoils only the row.
type avroInput struct {
	*avro.Reader
	out   []byte
	fault error
}

// avroValue reads one value, and writes it as JSON.
type avroValue func(*avroInput)

func (in *avroInput) write(text string) { in.out = append(in.out, text...) }

func (in *avroInput) text(text string) {
	if !utf8.ValidString(text) {
		in.fault = sqlerr.New(sqlerr.CharacterNotInRepertoire, "an Avro string is not valid UTF-8")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError }) {
		in.write(Quote(text))
	} else {
		in.out = append(append(append(in.out, '"'), text...), '"')
	}
}

func (in *avroInput) separate() {
	if last := in.out[len(in.out)-1]; last != '{' && last != '[' {
		in.write(",")
	}
}

func (in *avroInput) key(name string) {
	in.separate()
	in.text(name)
	in.write(":")
}

func (in *avroInput) float(f float64, bits int) {
	switch {
	case math.IsNaN(f):
		in.write(`"NaN"`)
	case math.IsInf(f, 1):
		in.write(`"Infinity"`)
	case math.IsInf(f, -1):
		in.write(`"-Infinity"`)
	default:
		in.out = strconv.AppendFloat(in.out, f, 'g', -1, bits)
	}
}

// each reads the items of an array or a map.
func (in *avroInput) each(item avroValue) {
	for n, _ := in.ReadBlockHeader(); n != 0; n, _ = in.ReadBlockHeader() {
		for ; n != 0 && in.Error == nil; n-- {
			if item(in); len(in.out) > copyformat.MaxRecordSize {
				in.Error = tooLong()
			}
		}
	}
}

// choice reads the number of a symbol or a branch. It is zero after an error.
func (in *avroInput) choice(count int) int {
	i := in.ReadLong()
	if i < 0 || i >= int64(count) {
		in.ReportError("read", "an enum or a union has no such choice")
		return 0
	}
	return int(i)
}

// avroCompiler gives each part of a schema the type that Spark gives it, and a function that reads it.
type avroCompiler struct {
	zone *time.Location
	// legacy is set for a file in Spark's old calendar.
	legacy bool
	// within has the records around the part, and parts counts all, since named ones may be used again and again.
	within []*avro.RecordSchema
	parts  int
}

const maxAvroParts = 100_000

func (c *avroCompiler) compile(schema avro.Schema) (types.Type, avroValue, error) {
	if c.parts++; c.parts > maxAvroParts {
		return types.Type{}, nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the Avro schema has more than %d parts", maxAvroParts)
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		return c.compile(s.Schema())
	case *avro.RecordSchema:
		return c.record(s)
	case *avro.UnionSchema:
		return c.union(s.Types())
	case *avro.EnumSchema:
		return textType, func(in *avroInput) { in.text(s.Symbols()[in.choice(len(s.Symbols()))]) }, nil
	case *avro.ArraySchema:
		t, read, err := c.compile(s.Items())
		item := func(in *avroInput) { in.separate(); read(in) }
		return types.ArrayOf(t), func(in *avroInput) { in.write("["); in.each(item); in.write("]") }, err
	case *avro.MapSchema:
		t, read, err := c.compile(s.Values())
		entry := func(in *avroInput) { in.key(in.ReadString()); read(in) }
		return types.MapOf(textType, t), func(in *avroInput) { in.write("{"); in.each(entry); in.write("}") }, err
	case *avro.FixedSchema:
		if s.Size() < 0 || s.Size() > copyformat.MaxRecordSize {
			return types.Type{}, nil, tooLong()
		}
		return avroBytes(s.Logical(), func(in *avroInput) []byte {
			data := make([]byte, s.Size())
			in.Read(data)
			return data
		})
	case *avro.PrimitiveSchema:
		if s.Type() == avro.Bytes {
			return avroBytes(s.Logical(), (*avroInput).ReadBytes)
		} else if t, read := c.moment(s.Logical()); read != nil {
			return t, read, nil
		}
	}
	t, read := avroPrimitive(schema.Type())
	return t, read, nil
}

func avroPrimitive(kind avro.Type) (types.Type, avroValue) {
	switch kind {
	case avro.Boolean:
		return types.Of(types.Bool), func(in *avroInput) { in.out = strconv.AppendBool(in.out, in.ReadBool()) }
	case avro.Int:
		return types.Of(types.Int), func(in *avroInput) { in.out = strconv.AppendInt(in.out, int64(in.ReadInt()), 10) }
	case avro.Long:
		return types.Of(types.BigInt), func(in *avroInput) { in.out = strconv.AppendInt(in.out, in.ReadLong(), 10) }
	case avro.Float:
		return types.Of(types.Real), func(in *avroInput) { in.float(float64(in.ReadFloat()), 32) }
	case avro.Double:
		return types.Of(types.Double), func(in *avroInput) { in.float(in.ReadDouble(), 64) }
	case avro.String:
		return textType, func(in *avroInput) { in.text(in.ReadString()) }
	default:
		return types.Of(types.Void), func(in *avroInput) { in.write("null") }
	}
}

func avroBytes(logical avro.LogicalSchema, read func(*avroInput) []byte) (types.Type, avroValue, error) {
	d, ok := logical.(*avro.DecimalLogicalSchema)
	if !ok {
		return types.Of(types.Binary), func(in *avroInput) { in.text(base64.StdEncoding.EncodeToString(read(in))) }, nil
	} else if d.Precision() > types.MaxPrecision {
		return types.Type{}, nil, sqlerr.Unsupported("an Avro decimal of more than %d digits", types.MaxPrecision)
	}
	return types.DecimalOf(d.Precision(), d.Scale()), func(in *avroInput) {
		data := read(in)
		n := new(big.Int).SetBytes(data)
		if len(data) > 0 && data[0] >= 0x80 { // two's complement
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		in.write(decimal.NewFromBigInt(n, -int32(d.Scale())).String())
	}, nil
}

// moment gives no function for other logical types, which are read as what they annotate.
func (c *avroCompiler) moment(logical avro.LogicalSchema) (types.Type, avroValue) {
	if logical == nil {
		return types.Type{}, nil
	}
	kind, layout, zone, at := types.Timestamp, "2006-01-02 15:04:05.999999", time.UTC, time.UnixMicro
	switch logical.Type() {
	case avro.Date:
		kind, layout, at = types.Date, time.DateOnly, func(days int64) time.Time { return time.Unix(days*types.SecondsPerDay, 0) }
	case avro.TimestampMillis:
		at = time.UnixMilli
		fallthrough
	case avro.TimestampMicros:
		kind, layout, zone = types.TimestampTZ, layout+"-07:00:00", cmp.Or(c.zone, time.UTC)
	case avro.LocalTimestampMillis:
		at = time.UnixMilli
	case avro.LocalTimestampMicros:
	default:
		return types.Type{}, nil
	}
	return types.Of(kind), func(in *avroInput) {
		moment := at(in.ReadLong()).In(zone)
		if year := moment.Year(); c.legacy && (year <= 1582 || year < 1900 && kind == types.TimestampTZ) {
			in.fault = sqlerr.Unsupported("a time in the year %d of Spark's legacy calendar, in an Avro file,", year)
		} else if year < 1 {
			in.fault = sqlerr.Unsupported("a time before the year 1 in an Avro file")
		}
		in.out = append(moment.AppendFormat(append(in.out, '"'), layout), '"')
	}
}

func (c *avroCompiler) fields(record *avro.RecordSchema) (fields []types.Field, values []avroValue, _ error) {
	if slices.ContainsFunc(c.within, func(r *avro.RecordSchema) bool { return r.FullName() == record.FullName() }) {
		return nil, nil, sqlerr.Unsupported("the recursive Avro record %s", record.FullName())
	} else if len(record.Fields()) > maxColumns {
		return nil, nil, tooWide()
	}
	c.within = append(c.within, record)
	defer func() { c.within = c.within[:len(c.within)-1] }()
	for _, f := range record.Fields() {
		t, read, err := c.compile(f.Type())
		if err != nil {
			return nil, nil, err
		} else if slices.ContainsFunc(fields, func(other types.Field) bool { return strings.EqualFold(other.Name, f.Name()) }) {
			return nil, nil, malformed("the Avro record %s has the field %q twice", record.Name(), f.Name())
		}
		fields, values = append(fields, types.Field{Name: f.Name(), Type: t}), append(values, read)
	}
	return fields, values, nil
}

func (c *avroCompiler) record(record *avro.RecordSchema) (types.Type, avroValue, error) {
	fields, values, err := c.fields(record)
	t := types.StructOf(slices.Clone(fields)...)
	if len(fields) == 0 {
		t = documentType
	}
	return t, func(in *avroInput) {
		in.write("{")
		for i, read := range values {
			in.key(fields[i].Name)
			read(in)
		}
		in.write("}")
	}, err
}

// union is the type of its one branch besides null, or the wider of two numbers, or else a struct of member0, member1 and so on.
func (c *avroCompiler) union(branches []avro.Schema) (t types.Type, _ avroValue, _ error) {
	if len(branches) == 0 {
		return t, nil, malformed("the Avro schema has an empty union")
	}
	values, names := make([]avroValue, len(branches)), make([]string, len(branches))
	var members []types.Field
	var kinds []types.Kind
	for i, branch := range branches {
		var err error
		if t, values[i], err = c.compile(branch); err != nil {
			return t, nil, err
		} else if t.Kind != types.Void {
			names[i] = "member" + strconv.Itoa(len(members))
			members, kinds = append(members, types.Field{Name: names[i], Type: t}), append(kinds, t.Kind)
		}
	}
	switch slices.Sort(kinds); {
	case len(members) == 1:
		t = members[0].Type
	case slices.Equal(kinds, []types.Kind{types.Int, types.BigInt}):
		t = types.Of(types.BigInt)
	case slices.Equal(kinds, []types.Kind{types.Real, types.Double}):
		t = types.Of(types.Double)
		values[slices.IndexFunc(branches, func(s avro.Schema) bool { return s.Type() == avro.Float })] = func(in *avroInput) {
			in.float(float64(in.ReadFloat()), 64)
		}
	case len(members) > 1:
		t = types.StructOf(members...)
		for i, read := range values {
			if names[i] != "" {
				values[i] = func(in *avroInput) { in.write("{"); in.key(names[i]); read(in); in.write("}") }
			}
		}
	}
	return t, func(in *avroInput) { values[in.choice(len(values))](in) }, nil
}
