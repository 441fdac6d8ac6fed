package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

func numberedFile(random *rand.Rand, low, high int) *Add {
	return &Add{
		Path: fmt.Sprintf("part-%016x%016x.snappy.parquet", random.Uint64(), random.Uint64()), Size: 1000, ModificationTime: 1, DataChange: true,
		Stats: fmt.Sprintf(`{"numRecords":10,"minValues":{"id":%d,"name":"n%06[1]d"},"maxValues":{"id":%[2]d,"name":"n%06[2]d"},"nullCount":{"id":0,"name":0}}`, low, high),
	}
}

func numberedTable(t testing.TB, partitions ...string) *Snapshot {
	m := NewMetadata(Schema{Fields: []Field{{Name: "id", Type: Type{Kind: Long}}, {Name: "name", Type: Type{Kind: String}}, {Name: "p", Type: Type{Kind: Long}}}})
	m.PartitionColumns = partitions
	s, err := NewTable(nil, "/t").Empty().Apply([]Action{&Protocol{MinReaderVersion: 1, MinWriterVersion: 2}, m})
	require.NoError(t, err)
	return s
}

func TestIndexFindsWhatTestingEveryFileFinds(t *testing.T) {
	const span = 10000
	random := rand.New(rand.NewPCG(1, 0))
	file := func() *Add {
		low := random.IntN(span)
		a := numberedFile(random, low, low+random.IntN(20))
		a.PartitionValues = PartitionValues{"p": pick(random, "", fmt.Sprint(low/10), fmt.Sprint(low/10), fmt.Sprint(low/10))}
		if random.IntN(20) == 0 {
			a.Stats = pick(random, "", `{"numRecords":1,"nullCount":{"id":1}}`, fmt.Sprintf(`{"minValues":{"id":%d}}`, low), fmt.Sprintf(`{"maxValues":{"id":%d}}`, low),
				strings.Replace(a.Stats, `"id":0,`, `"id":1,`, 1))
		}
		return a
	}
	var predicate func(depth int) Predicate
	predicate = func(depth int) Predicate {
		n, op := int64(random.IntN(span)), pick(random, Equal, Equal, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual)
		id := []string{"id"}
		if depth > 0 && random.IntN(2) == 0 {
			return pick[Predicate](random, And{predicate(depth - 1), predicate(depth - 1)}, Or{predicate(depth - 1), predicate(depth - 1)})
		}
		return pick[Predicate](random, nil, IsNull{id}, IsNotNull{id}, IsNull{[]string{"p"}}, Compare{id, op, IntValue(n)},
			In{id, []Value{IntValue(n), IntValue(n / 2)}}, And{Compare{id, Greater, IntValue(n)}, Compare{id, Less, IntValue(n + 30)}},
			Compare{[]string{"name"}, op, StringValue(fmt.Sprintf("n%06d", n))}, Compare{[]string{"p"}, op, IntValue(n / 10)})
	}
	snapshots, indexes := []*Snapshot{numberedTable(t, "p")}, map[*fileIndex]bool{}
	for step := range 40 {
		s := snapshots[step]
		var actions []Action
		for range max(3000-s.NumFiles(), 5) {
			actions = append(actions, file())
		}
		if files := slices.Collect(s.Files()); len(files) > 0 {
			replaced, back := file(), pick(random, files...)
			replaced.Path = pick(random, files...).Path
			actions = append(actions, pick(random, files...).Remove(true), replaced, back.Remove(true), back)
		}
		next, err := s.Apply(actions)
		require.NoError(t, err)
		snapshots, indexes[next.index.fileIndex] = append(snapshots, next), true
		for range 20 {
			s, p := pick(random, next, pick(random, snapshots...)), predicate(2)
			matches := s.Matcher(p)
			want := slices.DeleteFunc(slices.Collect(s.Files()), func(a *Add) bool { return !matches(a) })
			require.True(t, slices.Equal(want, s.Matching(p)), "step %d: %+v", step, p)
		}
	}
	require.Greater(t, len(indexes), 1, "an index is replaced in time")
	require.Less(t, len(indexes), 10, "snapshots share an index")
}

func TestCheckpointKeepsEveryFieldOfManyFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var actions []Action
	for i := range checkpointRowGroupSize + 700 {
		a := numberedFile(random, i, i)
		a.DataChange, a.Stats, a.ClusteringProvider = false, pick(random, "", "{}"), pick(random, "", "liquid")
		a.PartitionValues = pick(random, nil, PartitionValues{"p": ""}, PartitionValues{"p": "1", "q": "", "r": "x"})
		a.Tags = pick(random, nil, map[string]string{"a": "", "b": "c"})
		a.BaseRowID, a.DefaultRowCommitVersion = pick(random, nil, new(int64(0))), pick(random, nil, new(int64(i)))
		a.DeletionVector = pick(random, nil, &DeletionVector{"i", "abc", nil, 3, 1}, &DeletionVector{"u", "def", new(int32(0)), 4, 2})
		actions = append(actions, a)
	}
	s, err := numberedTable(t).Apply(actions)
	require.NoError(t, err)
	data, _, err := s.encodeCheckpoint(t.Context())
	require.NoError(t, err)
	file, err := decodeCheckpoint(t.Context(), bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	read := s.table.Empty()
	read.fill(file)
	require.True(t, reflect.DeepEqual(slices.Collect(s.Files()), slices.Collect(read.Files())))
}

func TestStatsReaderAgreesWithAJSONParser(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	var value func(depth int) string
	space := func() string { return pick(random, "", "", " ", "\n\t") }
	value = func(depth int) string {
		if depth < 3 && random.IntN(2) == 0 || depth == 0 {
			return pick(random, "1", "-1.5e3", "null", "true", `""`, `"a\\"`, `"\"},["`, `"é\u00e9"`)
		}
		var entries, elements []string
		for i := range random.IntN(4) {
			v := space() + value(depth-1) + space()
			entries, elements = append(entries, fmt.Sprintf(`%s"%d%s"%s:%s`, space(), i, pick(random, "", `\"`, "}", `\u0041`), space(), v)), append(elements, v)
		}
		return pick(random, "{"+strings.Join(entries, ",")+space()+"}", "["+strings.Join(elements, ",")+"]")
	}
	for range 2000 {
		text := space() + value(3) + space()
		var outer map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &outer) // an array has no members
		for name, raw := range outer {
			require.Equal(t, string(raw), (&statsReader{text: text}).find([]string{name}), text)
			var inner map[string]json.RawMessage
			_ = json.Unmarshal(raw, &inner)
			for _, field := range append(slices.Collect(maps.Keys(inner)), "absent") {
				require.Equal(t, string(inner[field]), (&statsReader{text: text}).find([]string{name, field}), text)
			}
		}
		for range 10 {
			r := statsReader{text: text}
			r.find(nil)
			require.Equal(t, json.Valid([]byte(r.text)), r.ended(), "%q", r.text)
			if at := random.IntN(len(text) + 1); random.IntN(4) == 0 {
				text = text[:at]
			} else {
				text = text[:at] + pick(random, "", "0", "7", "-", ".", "e", "NaN", `"`, `\`, ",", ":", "{", "}", "[", "]", " ", "\x00", "\n") + text[min(at+random.IntN(2), len(text)):]
			}
		}
	}
	deep := statsReader{text: strings.Repeat("[", 1<<24)}
	deep.find(nil)
	require.False(t, deep.ended())
}

func TestACheckpointLoadsAsItsActionsApplyOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	for _, prefixes := range [][]string{{"part-"}, {"", "p=1/part-00000-", "p=1/part-00001-", "/t/", "%41", "A"}} {
		empty := numberedTable(t)
		checkpoint := &logFile{others: []Action{empty.protocol, empty.metadata}}
		for i := range 3000 {
			a := numberedFile(random, i, i+random.IntN(9))
			a.Path, a.Size = fmt.Sprint(pick(random, prefixes...), random.IntN(9000)), int64(i) // some twice
			a.DeletionVector = pick(random, nil, nil, &DeletionVector{"i", "abc", nil, 3, 1})
			if random.IntN(10) == 0 {
				checkpoint.removes = append(checkpoint.removes, a.Remove(false))
			} else {
				checkpoint.others = append(checkpoint.others, a)
			}
		}
		want, got := empty.table.Empty(), empty.table.Empty()
		want.applyFile(checkpoint)
		got.fill(checkpoint)
		later := &logFile{removes: []*Remove{want.files.Values()[7].Remove(true)}, others: []Action{numberedFile(random, 0, 3000)}}
		want.applyFile(later)
		got.applyFile(later)
		require.NotNil(t, got.index.fileIndex)
		require.True(t, slices.Equal(want.files.Values(), got.files.Values()))
		require.Equal(t, want.tombstones.Values(), got.tombstones.Values())
		require.Equal(t, want.SizeInBytes(), got.SizeInBytes())
		for id := int64(0); id < 3000; id += 41 {
			point := Compare{[]string{"id"}, Equal, IntValue(id)}
			require.True(t, slices.Equal(want.Matching(point), got.Matching(point)), id)
		}
	}
}

// wholeReads notes the objects that are read whole.
type wholeReads struct {
	objectstore.Store
	locations []string
}

func (s *wholeReads) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	s.locations = append(s.locations, location)
	return s.Store.Get(ctx, location)
}

func TestTheLongCommitOfACheckpointIsNotReadToDateIt(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	for _, note := range []string{"", strings.Repeat("a first line that is long too", 5000)} {
		s := create(t, definition(nil))
		c := Commit{Info: CommitInfo{UserMetadata: note}}
		for i := range 500 {
			c.Actions = append(c.Actions, numberedFile(random, i, i))
		}
		s, err := s.table.Commit(t.Context(), s, c)
		require.NoError(t, err)
		require.NoError(t, s.table.Checkpoint(t.Context(), s))
		setAge(t, s.anchor.Location, time.Hour)
		store := &wholeReads{Store: objectstore.NewLocal()}
		require.WithinDuration(t, s.Timestamp(), latest(t, NewTable(store, s.table.location)).Timestamp(), stampingDelay*time.Millisecond)
		require.Equal(t, note != "", slices.Contains(store.locations, s.anchor.Location))
	}
}

func BenchmarkLargeTable(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	var actions []Action
	for i := range 100_000 {
		actions = append(actions, numberedFile(random, 10*i, 10*i+9))
	}
	s, err := numberedTable(b).Apply(actions)
	require.NoError(b, err)
	data, _, err := s.encodeCheckpoint(b.Context())
	require.NoError(b, err)
	point := Compare{[]string{"id"}, Equal, IntValue(54321)}
	b.Run("write checkpoint", func(b *testing.B) {
		for b.Loop() {
			_, _, err := s.encodeCheckpoint(b.Context())
			require.NoError(b, err)
		}
	})
	b.Run("read checkpoint and search", func(b *testing.B) {
		for b.Loop() {
			file, err := decodeCheckpoint(b.Context(), bytes.NewReader(data), int64(len(data)))
			require.NoError(b, err)
			cold := s.table.Empty()
			cold.fill(file)
			require.NoError(b, cold.finish(s))
			require.Len(b, cold.Matching(point), 1)
		}
	})
	b.Run("add a file and search", func(b *testing.B) {
		for b.Loop() {
			s, err = s.Apply([]Action{numberedFile(random, -2, -1)})
			require.NoError(b, err)
			require.Len(b, s.Matching(point), 1)
		}
	})
}
