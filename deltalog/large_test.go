package deltalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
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
			a.Stats = pick(random, "", `{"numRecords":1,"nullCount":{"id":1}}`, fmt.Sprintf(`{"minValues":{"id":%d}}`, low), fmt.Sprintf(`{"maxValues":{"id":%d}}`, low))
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
	file, err := decodeCheckpoint(t.Context(), data)
	require.NoError(t, err)
	read := s.table.Empty()
	read.applyFile(file)
	require.True(t, reflect.DeepEqual(slices.Collect(s.Files()), slices.Collect(read.Files())))
}

func TestMembersAgreeWithAJSONParser(t *testing.T) {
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
		require.True(t, json.Valid([]byte(text)), text)
		var parsed map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &parsed) // an array has no members
		want := map[string]string{}
		for name, raw := range parsed {
			want[name] = string(raw)
		}
		require.Equal(t, want, maps.Collect(members(text)), text)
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
			file, err := decodeCheckpoint(b.Context(), data)
			require.NoError(b, err)
			cold := s.table.Empty()
			cold.applyFile(file)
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
