package deltalog

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

func requireSameState(t *testing.T, want, got *Snapshot) {
	t.Helper()
	describe := func(s *Snapshot) string {
		actions := []Action{s.metadata}
		for f := range s.Files() {
			f := *f
			if f.DataChange = false; len(f.Tags) == 0 {
				f.Tags = nil
			}
			actions = append(actions, &f)
		}
		for txn := range values(s.txns) {
			actions = append(actions, txn)
		}
		for domain := range values(s.domains) {
			actions = append(actions, domain)
		}
		data, err := encodeLog(actions)
		require.NoError(t, err)
		return fmt.Sprint(s.version, s.size, s.Properties(), string(data))
	}
	require.Equal(t, describe(want), describe(got))
}

func checkpointLocation(s *Snapshot) string {
	return fmt.Sprintf("%s/%020d.checkpoint.parquet", s.table.log, s.version)
}

func TestLatestFollowsOtherWriters(t *testing.T) {
	store := storetest.NewFaulty(objectstore.NewLocal())
	table := NewTable(store, t.TempDir()+"/t")
	_, err := table.Latest(t.Context())
	requireError(t, err, ErrNotATable, table.location)
	first := commit(t, createIn(t, table, definition(nil)), file("a"))

	var requests []string
	store.Inject(func(op, _ string) storetest.Fault { requests = append(requests, op); return storetest.None })
	require.Same(t, first, latest(t, table))
	require.Equal(t, []string{"Get", "Stat", "Stat"}, requests)

	commit(t, commit(t, latest(t, another(first)), file("b")), file("a").Remove(true))
	require.Equal(t, []string{"b"}, paths(latest(t, table)))
	require.Same(t, first.Metadata(), latest(t, table).Metadata())
	require.NotContains(t, requests, "List")
	require.Equal(t, []string{"a"}, paths(first))

	for _, versions := range []int{3, 5, 1} { // as long as the table before, longer and shorter
		stale := latest(t, table)
		require.NoError(t, os.RemoveAll(table.location))
		s := createIn(t, another(first), definition(nil))
		for i := range versions {
			s = commit(t, s, file(fmt.Sprint("new", versions, i)))
		}
		requireSameState(t, s, latest(t, table))
		_, err = table.Commit(t.Context(), stale, Commit{Actions: []Action{file("late")}})
		requireError(t, err, ErrConflict, "replaced")
	}

	stale := latest(t, table)
	require.NoError(t, os.RemoveAll(table.location))
	_, err = table.Commit(t.Context(), stale, Commit{})
	require.ErrorIs(t, err, ErrNotATable)
	require.NoError(t, table.Checkpoint(t.Context(), stale))
	require.NoDirExists(t, table.location)
}

func TestDamagedCommit(t *testing.T) {
	for _, content := range []string{"missing", "", `{"add":{"path":"x","si`, "garbage", `{"add":{"size":1}}`, `{"add":{"path":"x","size":"1"}}`,
		`{"metaData":{"id":"x","schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"a\",\"type\":{\"type\":\"array\"}}]}"}}`} {
		s := create(t, definition(nil))
		warm := another(s)
		latest(t, warm)
		commit(t, commit(t, s, file("a")), file("b"))
		location := s.table.commitLocation(1)
		require.NoError(t, os.Remove(location))
		if content != "missing" {
			require.NoError(t, os.WriteFile(location, []byte(content), 0o600))
		}
		for _, table := range []*Table{warm, another(s)} {
			_, err := table.Latest(t.Context())
			requireError(t, err, ErrCorrupt, location)
		}
	}
}

func TestCheckpointRoundTrip(t *testing.T) {
	m := definition(map[string]string{"delta.feature.domainMetadata": "supported", "delta.enableDeletionVectors": "true", "empty": ""})
	m.PartitionColumns, m.Description = []string{"p"}, "about <it>"
	actions := []Action{&Txn{AppID: "app"}, &DomainMetadata{Domain: "kept", Configuration: "{}"}, &DomainMetadata{Domain: "gone"}, file("removed")}
	for i := range 600 {
		f := file(fmt.Sprint("p=", i%3, "/f ", i))
		f.PartitionValues, f.Stats = PartitionValues{"p": []string{"", "é", "x"}[i%3]}, []string{"", `{"numRecords":5}`}[i%2]
		if i%5 == 0 {
			f.Tags, f.DeletionVector = map[string]string{"k": "v"}, &DeletionVector{StorageType: "p", PathOrInlineDV: "/dv", Offset: []*int32{nil, new(int32(0))}[i%2], Cardinality: 1}
		}
		actions = append(actions, f)
	}
	s := commit(t, commit(t, create(t, m), actions...), &DomainMetadata{Domain: "gone", Removed: true}, file("removed").Remove(true))
	require.NoError(t, s.table.Checkpoint(t.Context(), s))
	for version := range int64(3) {
		require.NoError(t, os.Remove(s.table.commitLocation(version)))
	}
	loaded := latest(t, another(s))
	requireSameState(t, s, loaded)
	require.Equal(t, 1, loaded.tombstones.Len())
	_, ok := loaded.AppVersion("app")
	require.True(t, ok)
	_, ok = loaded.Domain("gone")
	require.False(t, ok)

	for _, hint := range []string{"", "{", `{"version":1}`, `{"version":99}`} {
		require.NoError(t, os.WriteFile(s.table.hintLocation(), []byte(hint), 0o600))
		require.Equal(t, 600, latest(t, another(s)).NumFiles())
	}
	require.NoError(t, os.WriteFile(s.table.log+"/00000000000000000003.checkpoint.0000000002.0000000002.parquet", []byte("part"), 0o600))
	require.EqualValues(t, 2, latest(t, another(s)).Version(), "an incomplete checkpoint is passed over")

	data, err := os.ReadFile(checkpointLocation(s))
	require.NoError(t, err)
	flipped, renamed := bytes.Clone(data), bytes.ReplaceAll(data, []byte("\x03add"), []byte("\x03adx"))
	flipped[len(data)/4] ^= 0x55
	for _, damaged := range [][]byte{data[:3], data[:len(data)/2], data[:len(data)-1], flipped, renamed} {
		require.NoError(t, os.WriteFile(checkpointLocation(s), damaged, 0o600))
		_, err := another(s).Latest(t.Context())
		requireError(t, err, ErrCorrupt, checkpointLocation(s))
	}
}

func TestCleanLog(t *testing.T) {
	s := create(t, definition(map[string]string{"delta.checkpointInterval": "3"}))
	stale := latest(t, another(s))
	for i := range 10 {
		if s = commit(t, s, file(fmt.Sprint(i))); s.CheckpointDue() {
			require.NoError(t, s.table.Checkpoint(t.Context(), s))
		}
	}
	for version := range int64(9) {
		setAge(t, s.table.commitLocation(version), 31*day)
	}
	require.NoError(t, s.table.CleanLog(t.Context(), s))
	history, err := s.table.History(t.Context(), 0)
	require.NoError(t, err)
	require.Len(t, history, 5)
	require.NoFileExists(t, s.table.log+"/00000000000000000003.checkpoint.parquet")
	old, err := s.table.At(t.Context(), 6)
	require.NoError(t, err)
	require.Equal(t, 6, old.NumFiles())
	for _, version := range []int64{-1, 5, 11} {
		_, err = s.table.At(t.Context(), version)
		requireError(t, err, ErrVersionNotFound, "[6, 10]")
	}
	_, err = stale.table.Commit(t.Context(), stale, Commit{Actions: []Action{file("late")}})
	require.ErrorIs(t, err, ErrConflict)
	require.NoFileExists(t, s.table.commitLocation(1))
}

func TestUpkeepUnderFaults(t *testing.T) {
	storetest.Sweep(t, func(t *testing.T, store *storetest.Faulty, arm func()) {
		s := createIn(t, NewTable(store, t.TempDir()), definition(map[string]string{"delta.logRetentionDuration": "0 days"}))
		stale := another(s)
		latest(t, stale)
		s = commit(t, commit(t, s, file("a")), file("b"))
		arm()
		_ = s.table.Checkpoint(t.Context(), s)
		_ = s.table.CleanLog(t.Context(), s)
		store.Inject(nil)
		requireSameState(t, s, latest(t, another(s)))
		requireSameState(t, s, latest(t, stale))
	})
}

func TestAtTime(t *testing.T) {
	s := foreign(t, foreign(t, createForeign(t, newTable(t), definition(nil)), file("a")), file("b"))
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for version, offset := range []time.Duration{0, time.Hour, time.Minute} { // the last is out of order
		require.NoError(t, os.Chtimes(s.table.commitLocation(int64(version)), start, start.Add(offset)))
	}
	check := func(at time.Time, want int64) {
		t.Helper()
		got, err := s.table.AtTime(t.Context(), at)
		require.NoError(t, err)
		require.Equal(t, want, got.Version())
	}
	check(start, 0)
	check(start.Add(time.Hour-time.Microsecond), 0)
	check(start.Add(time.Hour), 1)
	check(start.Add(time.Hour+time.Millisecond), 2)
	_, err := s.table.AtTime(t.Context(), start.Add(-time.Second))
	requireError(t, err, ErrVersionNotFound, "before the earliest")
	_, err = s.table.AtTime(t.Context(), start.Add(day))
	requireError(t, err, ErrVersionNotFound, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT")

	enabled := alter(t, s, "delta.enableInCommitTimestamps", "true")
	last := alter(t, enabled, "k", "v")
	require.Equal(t, "3", last.Properties()["delta.inCommitTimestampEnablementVersion"])
	require.Equal(t, fmt.Sprint(enabled.timestamp), last.Properties()["delta.inCommitTimestampEnablementTimestamp"])
	require.NoError(t, s.table.Checkpoint(t.Context(), last))
	setAge(t, s.table.commitLocation(3), 9*day)
	setAge(t, s.table.commitLocation(4), 9*day)
	check(start.Add(day), 2)
	check(enabled.Timestamp(), 3)
	check(last.Timestamp(), 4)
	require.Equal(t, last.Timestamp(), latest(t, another(s)).Timestamp())
}

func TestPaths(t *testing.T) {
	s := NewTable(nil, "/t").Empty()
	require.Regexp(t, `^p=a%3Ab%20c\+%2F%C3%A9/part-`, dataFileName([]string{"p"}, PartitionValues{"p": "a:b c+/é"}, true))
	name := dataFileName([]string{"p", "q"}, PartitionValues{"p": "a:b c+/é"}, false)
	require.Regexp(t, `^p=a%3Ab c\+%2Fé/q=__HIVE_DEFAULT_PARTITION__/part-[^/]+\.parquet$`, name)
	require.Regexp(t, `^p=a%253Ab%20c%2B%252F%C3%A9/`, EncodePath(name))
	require.Equal(t, "file:/a%20b/é+,(c)%25%3F", EncodePath("/a b/é+,(c)%?"))
	require.Less(t, dataFileName(nil, nil, false), dataFileName(nil, nil, false))
	for path, want := range map[string]string{
		EncodePath(name): "/t/" + name, "a+b": "/t/a+b", "a%3A/b": "/t/a:/b", "../x": "/x", "100%": "/t/100%",
		"file:/x/a%20b": "/x/a b", EncodePath("/x/a b%"): "/x/a b%", "/t/../x": "/x", EncodePath("s3://b/a b"): "s3://b/a b",
	} {
		require.Equal(t, want, s.Locate(path))
	}
	s = view(t, &Protocol{MinReaderVersion: 1}, definition(nil), file("a b"), file("c"), &Remove{Path: "file:/t/a%20b"})
	require.Equal(t, []string{"c"}, paths(s))
}

func FuzzDecoders(f *testing.F) {
	f.Add([]byte(`{"add":{"path":"a","deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^"}}}{"commitInfo":[]}`))
	f.Add([]byte("\xd1\xd3\x39\x64\xff\xff\xff\xff\xff\xff\xff\x7f\x00\x00\x00\x00"))
	f.Add([]byte("PAR1\x00\x01\x00\x00\x00PAR1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := decodeBitmap(data)
		require.True(t, rows != nil || err != nil)
		checkpoint, err := decodeCheckpoint(t.Context(), bytes.NewReader(data), int64(len(data)))
		require.True(t, checkpoint != nil || err != nil)
		if commit, err := decodeLog("f", data); err == nil {
			s := NewTable(nil, "/t").Empty()
			s.applyFile(commit)
			for f := range s.Files() {
				require.NotEmpty(t, s.Locations(f))
			}
		}
		whole := data[:len(data)/4*4]
		decoded, _ := decodeZ85(encodeZ85(whole))
		require.Equal(t, string(whole), string(decoded))
	})
}
