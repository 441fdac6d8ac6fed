package deltalog

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

func TestConflicts(t *testing.T) {
	m := definition(nil, identityColumn(Identity{Start: 1, Step: 1}), column("n", Long))
	altered, marked := m.Clone(), m.Clone()
	altered.SetProperty("k", "v")
	marked.Schema.Fields[0].SetIdentity(Identity{Start: 1, Step: 1, Mark: 5, HasMark: true})
	// The table has the files a1 and b1. A file's first letter is its partition.
	read := func(partition string) *ReadSet {
		return &ReadSet{Files: []*Add{file(partition + "1")}, Matches: func(f *Add) bool { return strings.HasPrefix(f.Path, partition) }}
	}
	commits := map[string]func(name string) Commit{
		"append": func(name string) Commit { return Commit{Actions: []Action{file("a" + name)}} },
		"merge":  func(name string) Commit { return Commit{Actions: []Action{file("a" + name)}, Read: read("a")} },
		"strict": func(name string) Commit {
			return Commit{Actions: []Action{file("c" + name)}, Read: &ReadSet{Serializable: true}}
		},
		"update a": func(name string) Commit {
			return Commit{Actions: []Action{file("a1").Remove(true), file("a" + name)}, Read: read("a")}
		},
		"update b": func(name string) Commit {
			return Commit{Actions: []Action{file("b1").Remove(true), file("b" + name)}, Read: read("b")}
		},
		"remove": func(string) Commit { return Commit{Actions: []Action{file("a1").Remove(true)}} },
		"compact": func(name string) Commit {
			return Commit{Actions: []Action{file("a1").Remove(false), &Add{Path: "a" + name}}, Read: read("a")}
		},
		"alter":    func(string) Commit { return Commit{Actions: []Action{altered}} },
		"validate": func(string) Commit { return Commit{Actions: []Action{altered}, Read: read("a")} },
		"identity": func(name string) Commit { return Commit{Actions: []Action{marked, file("c" + name)}} },
		"upgrade": func(string) Commit {
			return Commit{Actions: []Action{&Protocol{MinReaderVersion: 2, MinWriterVersion: 6}}}
		},
		"txn":    func(string) Commit { return Commit{Actions: []Action{&Txn{AppID: "x"}}} },
		"domain": func(string) Commit { return Commit{Actions: []Action{&DomainMetadata{Domain: "x"}}} },
	}
	for _, test := range [][3]string{ // winner, loser, class
		{"append", "append"}, {"append", "update a"}, {"append", "compact"}, {"append", "alter"},
		{"append", "strict", "CONCURRENT_APPEND"}, {"append", "validate", "CONCURRENT_APPEND"},
		{"merge", "update a", "CONCURRENT_APPEND"}, {"merge", "update b"}, {"merge", "compact"},
		{"update a", "append"}, {"update a", "update b"}, {"update a", "update a", "CONCURRENT_APPEND"},
		{"update a", "compact", "CONCURRENT_DELETE_READ"}, {"update a", "remove", "CONCURRENT_DELETE_DELETE"},
		{"compact", "append"}, {"compact", "merge", "CONCURRENT_DELETE_READ"}, {"compact", "strict"},
		{"alter", "append", "METADATA_CHANGED"}, {"alter", "alter", "METADATA_CHANGED"},
		{"identity", "identity", "METADATA_CHANGED"}, {"identity", "update a"},
		{"upgrade", "append"}, {"upgrade", "upgrade", "PROTOCOL_CHANGED"},
		{"txn", "txn", "CONCURRENT_TRANSACTION"}, {"txn", "append"}, {"domain", "domain", "CONCURRENT_TRANSACTION"},
	} {
		t.Run(test[0]+" then "+test[1], func(t *testing.T) {
			base := commit(t, create(t, m), file("a1"), file("b1"))
			rival := another(base)
			_, err := rival.Commit(t.Context(), latest(t, rival), commits[test[0]]("winner"))
			require.NoError(t, err)
			s, err := base.table.Commit(t.Context(), base, commits[test[1]]("loser"))
			if test[2] != "" {
				requireError(t, err, ErrConflict, "[DELTA_"+test[2]+"]")
				require.EqualValues(t, 2, latest(t, rival).Version())
				return
			}
			require.NoError(t, err)
			require.EqualValues(t, 3, s.Version())
			requireSameState(t, s, latest(t, another(s)))
		})
	}
}

func TestForeignWinners(t *testing.T) {
	const deltaRS = `{"commitInfo":{"operation":"WRITE","operationParameters":{"mode":"Append"},"operationMetrics":{"n":1}}}` + "\n" + `{"add":{"path":"x","dataChange":true}}`
	for _, test := range []struct {
		winner, isolation string
		want              error
	}{
		{deltaRS, "WriteSerializable", nil},
		{deltaRS, "Serializable", ErrConflict},
		{`{"add":{"path":"x","dataChange":true}}`, "WriteSerializable", ErrConflict},
		{`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["novel"]}}`, "Serializable", ErrUnsupported},
	} {
		s := create(t, definition(map[string]string{"delta.isolationLevel": test.isolation}))
		require.NoError(t, os.WriteFile(s.table.commitLocation(1), []byte(test.winner), 0o600))
		_, err := s.table.Commit(t.Context(), s, Commit{Actions: []Action{file("a")}, Read: &ReadSet{}})
		require.ErrorIs(t, err, test.want, test.winner)
	}
}

func TestRacingWriters(t *testing.T) {
	s := create(t, definition(nil))
	_, err := s.table.Commit(t.Context(), s.table.Empty(), Commit{Actions: []Action{s.protocol, s.metadata}})
	require.ErrorIs(t, err, ErrConflict)
	tables := []*Table{s.table, another(s)}
	var wg sync.WaitGroup
	for writer := range 6 {
		wg.Go(func() {
			for i := range 10 {
				base := latest(t, tables[writer%2])
				staged, err := base.Apply([]Action{file("staged")})
				assert.NoError(t, err)
				assert.Len(t, paths(staged), int(base.Version())+1)
				if next := commit(t, base, file(fmt.Sprint(writer, "-", i))); next.CheckpointDue() {
					assert.NoError(t, next.table.Checkpoint(t.Context(), next))
				}
			}
		})
	}
	wg.Wait()
	require.Equal(t, 60, latest(t, another(s)).NumFiles())
	requireSameState(t, latest(t, tables[0]), latest(t, tables[1]))
}

func TestCommitWritesNetEffect(t *testing.T) {
	s := commit(t, create(t, definition(nil)), file("old"), file("back"))
	first, second := s.Metadata().Clone(), s.Metadata().Clone()
	second.Description = "last"
	s = commit(t, s, first, file("new"), file("new").Remove(false), file("old").Remove(false), &Add{Path: "compacted"},
		file("back").Remove(true), file("back"), s.Protocol(), second)
	written, _, err := s.table.readCommit(t.Context(), 2)
	require.NoError(t, err)
	require.Len(t, written.removes, 1)
	require.Len(t, written.others, 2)
	require.Equal(t, "last", written.others[0].(*Metadata).Description)
	require.True(t, written.others[1].(*Add).DataChange, "it holds rows that are new")
	require.Equal(t, []string{"back", "compacted"}, paths(latest(t, another(s))))

	staged, err := s.Apply(nil)
	require.NoError(t, err)
	_, err = s.table.Commit(t.Context(), staged, Commit{})
	require.ErrorIs(t, err, errStaged)
}

func TestAppendOnly(t *testing.T) {
	s := commit(t, create(t, definition(map[string]string{"DELTA.APPENDONLY": "True"})), file("a"))
	_, err := s.table.Commit(t.Context(), s, Commit{Actions: []Action{file("a").Remove(true)}})
	requireError(t, err, ErrAppendOnly, "[DELTA_CANNOT_MODIFY_APPEND_ONLY]")
	require.Equal(t, []string{"b"}, paths(commit(t, s, file("a").Remove(false), &Add{Path: "b"})))
}

func TestCommitUnderFaults(t *testing.T) {
	storetest.Sweep(t, func(t *testing.T, store *storetest.Faulty, arm func()) {
		s := createIn(t, NewTable(store, t.TempDir()), definition(nil))
		commit(t, latest(t, another(s)), file("rival"))
		arm()
		_, err := s.table.Commit(t.Context(), s, Commit{Actions: []Action{file("a")}})
		store.Inject(nil)
		after := latest(t, another(s))
		require.EqualValues(t, after.NumFiles(), after.Version(), "the commit was made twice")
		if err == nil {
			require.Equal(t, []string{"a", "rival"}, paths(after))
		} else if !errors.Is(err, ErrOutcomeUnknown) {
			require.Equal(t, []string{"rival"}, paths(after))
		}
		requireSameState(t, after, latest(t, s.table))
	})
}

func TestACommitAppearsOnlyAfterItsFiles(t *testing.T) {
	s := create(t, definition(nil))
	for _, uploaded := range []error{assert.AnError, nil} {
		_, err := s.table.Commit(t.Context(), s, Commit{Actions: []Action{file("a")}, BaseIsLatest: true, AwaitFiles: func() error {
			assert.NoFileExists(t, s.table.commitLocation(1))
			return uploaded
		}})
		require.ErrorIs(t, err, uploaded)
		require.NotErrorIs(t, err, ErrOutcomeUnknown)
		require.Equal(t, uploaded == nil, latest(t, another(s)).NumFiles() == 1)
	}
}

func TestWriterPausedBeforeItsPut(t *testing.T) {
	for _, clean := range []bool{false, true} {
		store := storetest.NewFaulty(objectstore.NewLocal())
		s := createIn(t, NewTable(store, t.TempDir()), definition(map[string]string{"delta.logRetentionDuration": "0 days"}))
		overtake := sync.OnceFunc(func() {
			if rival := commit(t, commit(t, latest(t, another(s)), file("x")), file("y")); clean {
				require.NoError(t, rival.table.Checkpoint(t.Context(), rival))
				require.NoError(t, rival.table.CleanLog(t.Context(), rival))
			}
		})
		store.Inject(func(op, _ string) storetest.Fault {
			if op == "PutIfAbsent" {
				overtake()
			}
			return storetest.None
		})
		next, err := s.table.Commit(t.Context(), s, Commit{Actions: []Action{file("a")}})
		if clean {
			require.ErrorIs(t, err, ErrOutcomeUnknown)
			require.Equal(t, []string{"x", "y"}, paths(latest(t, s.table)))
		} else {
			require.NoError(t, err)
			require.Equal(t, []string{"a", "x", "y"}, paths(next))
		}
	}
}
