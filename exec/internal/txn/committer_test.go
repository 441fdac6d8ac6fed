package txn

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/objectstore"
)

var errWaiting, errPanicked = errors.New("still waiting"), errors.New("panicked")

// stage is a committer whose operations the test can stop, fail and watch. Each client's row is its name.
type stage struct {
	*testing.T
	committer committer
	// shared is the table that all write, and second one that some write too.
	shared, second sharedTable
	catalog        *catalog.Catalog
	ref            Ref
	// table is what refresh finds, and cached what the cache has.
	table  *deltalog.Snapshot
	cached *tableState

	mu    sync.Mutex
	hooks map[string]func() error
	// stored and commits list the clients in each upload that is in the table's folder, and in each commit.
	stored, commits []string
	encoded         int
}

func onStage(t *testing.T, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		c, err := catalog.Open(t.Context(), objectstore.NewLocal(), t.TempDir())
		require.NoError(t, err)
		s := &stage{T: t, catalog: c, ref: register(t, c, "t"), table: deltalog.NewTable(nil, "/t").Empty(), hooks: map[string]func() error{}}
		s.shared.turn, s.second.turn = make(chan struct{}, 1), make(chan struct{}, 1)
		s.define(definition(1))
		test(s)
	})
}

func (s *stage) define(m *deltalog.Metadata) {
	var err error
	s.table, err = s.table.Apply([]deltalog.Action{protocol, m})
	require.NoError(s, err)
}

func (s *stage) state() *tableState { return &tableState{s.catalog.Known(), s.table} }

// at has a function called by the next operation of a kind.
func (s *stage) at(op string, hook func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks[op] = hook
}

func (s *stage) pauseAt(op string) (resume func()) {
	resumed := make(chan struct{})
	s.at(op, func() error { <-resumed; return nil })
	return func() { close(resumed); synctest.Wait() }
}

func (s *stage) reach(ctx context.Context, op string) (err error) {
	s.mu.Lock()
	hook := s.hooks[op]
	delete(s.hooks, op)
	s.mu.Unlock()
	if hook != nil {
		err = hook()
	}
	return errors.Join(err, ctx.Err())
}

func (s *stage) group(state *tableState) groupState {
	if state == nil {
		return nil
	}
	return groupState{&s.shared: *state, &s.second: *state}
}

func (s *stage) ops(tables []*Table) *commitOps {
	var files string
	var reserved []*reservation
	return &commitOps{
		takeTurns: func(ctx context.Context) error {
			for _, tb := range tables {
				if err := tb.takeTurn(ctx); err != nil {
					return err
				}
			}
			return nil
		},
		endTurns: tables[0].txn.endTurns,
		cached:   func() groupState { return s.group(s.cached) },
		refresh: func(ctx context.Context) (groupState, error) {
			err := s.reach(ctx, "refresh")
			state := s.group(s.state())
			return state, errors.Join(err, s.reach(ctx, "refreshed"))
		},
		check: func(_ context.Context, r *commitRequest, state groupState) error {
			p := r.part(&s.shared)
			if p.rows.edits[0].Old != nil {
				p.places = []index.Place{{}}
			}
			return p.checkDefinition(state[&s.shared])
		},
		encode: func(ctx context.Context, members []*commitRequest, _ groupState) error {
			files, reserved = "", nil
			for _, r := range members {
				files, reserved = files+string(r.parts[0].rows.edits[0].New[0]), append(reserved, r.parts[0].reserved...)
			}
			s.encoded++
			return s.reach(ctx, "encode")
		},
		upload: func(ctx context.Context) error {
			err := s.reach(ctx, "upload")
			s.stored = append(s.stored, files)
			return err
		},
		discard: func(context.Context) {
			s.stored = slices.DeleteFunc(s.stored, func(f string) bool { return f == files })
		},
		publish: func(ctx context.Context, state groupState, uploaded func() error) error {
			after := state[&s.shared].table
			if err := errors.Join(uploaded(), s.reach(ctx, "publish")); err != nil {
				return err
			}
			assert.Same(s, s.table, after)
			assert.Len(s, reserved, len(files))
			moved, _ := s.shared.counters.claim(reserved, after.Metadata(), after.Metadata())
			if s.commits = append(s.commits, files); moved != nil {
				s.define(moved)
			}
			return nil
		},
	}
}

type client struct {
	*Table
	stage        *stage
	cancel       func()
	ended        chan error
	writesSecond bool
}

// result returns how the commit has ended, or errWaiting.
func (c *client) result() error {
	synctest.Wait()
	select {
	case err := <-c.ended:
		c.ended <- err
		return err
	default:
		return errWaiting
	}
}

// insert returns a transaction with a row that was checked against the present definition.
func (s *stage) insert(name string) *client {
	m := s.table.Metadata()
	tb := &Table{Ref: s.ref, txn: &Txn{session: new(Session)}, shared: &s.shared, root: s.table}
	tb.openRows().edits = []RowEdit{{New: index.Row{index.Cell(name)}}}
	tb.changes = []Change{{reserved: s.shared.counters.reserve(keyOf(m, "id"), identityOf(m, "id"), 1, m, 1)}}
	return &client{Table: tb, stage: s, ended: make(chan error, 1)}
}

// commit returns once the commit has ended or has to wait.
func (c *client) commit() *client {
	s := c.stage
	ctx, cancel := context.WithCancel(s.Context())
	c.cancel = func() { cancel(); synctest.Wait() }
	go func() {
		defer func() {
			if recover() != nil {
				c.ended <- errPanicked
			}
		}()
		tables := []*Table{c.Table}
		if c.writesSecond {
			tables = append(tables, &Table{txn: c.txn, shared: &s.second, root: c.root, rows: c.rows})
		}
		r := &commitRequest{author: author{c.txn.options.User, c.txn.options.UserMetadata}}
		for _, tb := range tables {
			r.parts = append(r.parts, tb.requestPart())
		}
		c.ended <- s.committer.commit(ctx, r, s.ops(tables))
	}()
	synctest.Wait()
	return c
}

// together has clients queue for the turn in order, and then lets the first of them have it.
func (s *stage) together(clients ...*client) {
	s.shared.turn <- struct{}{}
	for _, c := range clients {
		c.commit()
	}
	<-s.shared.turn
	synctest.Wait()
}

func (s *stage) expect(want error, clients ...*client) {
	s.Helper()
	for _, c := range clients {
		require.ErrorIs(s, c.result(), want)
	}
}

func TestThoseWhoWaitShareTheNextCommit(t *testing.T) {
	onStage(t, func(s *stage) {
		began, resume := time.Now(), s.pauseAt("publish")
		a, b, c := s.insert("a").commit(), s.insert("b").commit(), s.insert("c").commit()
		s.expect(errWaiting, a, b, c)
		resumeNext := s.pauseAt("publish")
		resume()
		s.expect(nil, a)
		d := s.insert("d").commit()
		s.expect(errWaiting, b, c, d)
		resumeNext()
		s.expect(nil, b, c, d)
		assert.Equal(s, []string{"a", "bc", "d"}, s.commits)
		assert.Zero(s, time.Since(began), "nobody waits for a group to fill")
		assert.Empty(s, s.committer.queue)
	})
}

func TestARequestCanceledInTheQueueIsNotCommitted(t *testing.T) {
	onStage(t, func(s *stage) {
		resume := s.pauseAt("refresh")
		a, b, c := s.insert("a").commit(), s.insert("b").commit(), s.insert("c").commit()
		b.cancel()
		s.expect(context.Canceled, b)
		resume()
		s.expect(nil, a, c)
		assert.Equal(s, []string{"a", "c"}, s.commits)
	})
}

func TestACancelDoesNotStopAGroup(t *testing.T) {
	onStage(t, func(s *stage) {
		resume := s.pauseAt("upload")
		leader, early, late := s.insert("a"), s.insert("b"), s.insert("c")
		s.together(leader, early, late)
		leader.cancel()
		early.cancel()
		time.Sleep(cancelGrace - time.Millisecond)
		late.cancel()
		s.expect(errWaiting, leader, early, late)
		time.Sleep(time.Millisecond)
		s.expect(deltalog.ErrOutcomeUnknown, early)
		resume()
		s.expect(nil, leader, late)
		assert.Equal(s, []string{"abc"}, s.commits)
	})
}

func TestALeaderTakesThoseWhoWriteNoOtherTable(t *testing.T) {
	onStage(t, func(s *stage) {
		a, b, c, d := s.insert("a"), s.insert("b"), s.insert("c"), s.insert("d")
		b.writesSecond, d.writesSecond = true, true
		resume := s.pauseAt("publish")
		s.together(a, b, c, d)
		e := s.insert("e").commit()
		resume()
		s.expect(nil, a, b, c, d, e)
		assert.Equal(s, []string{"ac", "bde"}, s.commits)
		assert.Empty(s, s.second.turn)
	})
}

func TestDeletionVectorsAreMadeAgainForAStateThatHasMoved(t *testing.T) {
	onStage(t, func(s *stage) {
		for _, moves := range []bool{false, true} {
			s.cached, s.encoded = s.state(), 0
			a := s.insert("a")
			if a.rows.edits[0].Old = new(Row); moves {
				s.define(s.table.Metadata())
			}
			s.expect(nil, a.commit())
			assert.Equal(s, moves, s.encoded == 2)
		}
	})
}

func TestAGroupSharesItsFailure(t *testing.T) {
	for op, failure := range map[string]error{"refresh": assert.AnError, "encode": assert.AnError, "upload": assert.AnError, "publish": deltalog.ErrOutcomeUnknown} {
		onStage(t, func(s *stage) {
			s.cached = s.state()
			s.at(op, func() error { return failure })
			a, b := s.insert("a"), s.insert("b")
			s.together(a, b)
			s.expect(failure, a, b)
			s.expect(nil, s.insert("c").commit())
			assert.Equal(s, []string{"c"}, s.commits)
			if op == "publish" {
				assert.Contains(s, s.stored, "ab", "the files of a commit in doubt stay")
			}
		})
	}
}

func TestAPanicLeavesNoFollowerWaiting(t *testing.T) {
	onStage(t, func(s *stage) {
		s.at("publish", func() error { panic("a bug") })
		a, b := s.insert("a"), s.insert("b")
		s.together(a, b)
		s.expect(errPanicked, a)
		s.expect(deltalog.ErrOutcomeUnknown, b)

		s.at("upload", func() error { panic("a bug") })
		c, d := s.insert("c"), s.insert("d")
		s.together(c, d)
		require.ErrorContains(s, c.result(), "a bug")
		require.ErrorContains(s, d.result(), "a bug")
		assert.Empty(s, s.commits)
	})
}

func TestRowsAreCommittedOnlyOnWhatTheyWereCheckedAgainst(t *testing.T) {
	for text, meanwhile := range map[string]func(*stage){
		"definition":      func(s *stage) { s.define(altered(s.table.Metadata())) },
		"identity column": func(s *stage) { s.define(marked(s.table.Metadata(), 7)) },
	} {
		onStage(t, func(s *stage) {
			oldLeader, oldFollower := s.insert("a"), s.insert("c")
			meanwhile(s)
			b, d := s.insert("b"), s.insert("d")
			s.together(oldLeader, b, oldFollower, d)
			requireConflict(s.T, oldLeader.result(), text)
			requireConflict(s.T, oldFollower.result(), text)
			s.expect(nil, b, d)
			assert.Equal(s, []string{"bd"}, s.commits)
		})
	}
}

func TestGroupsAreOfOneAuthorAndBoundedInSize(t *testing.T) {
	for _, test := range []struct {
		vary func(*client)
		want []string
	}{
		{func(c *client) { c.txn.options.User = "other" }, []string{"ac", "bd"}},
		{func(c *client) { c.txn.options.UserMetadata = "other" }, []string{"ac", "bd"}},
		{func(c *client) { c.rows.size = maxGroupSize + 1 }, []string{"ab", "cd"}},
	} {
		onStage(t, func(s *stage) {
			a, b, c, d := s.insert("a"), s.insert("b"), s.insert("c"), s.insert("d")
			test.vary(b)
			test.vary(d)
			s.together(a, b, c, d)
			s.expect(nil, a, b, c, d)
			assert.Equal(s, test.want, s.commits)
		})
	}
}

func TestACachedStateIsConfirmedDuringTheUpload(t *testing.T) {
	onStage(t, func(s *stage) {
		s.cached = s.state()
		resume := s.pauseAt("refresh")
		a := s.insert("a").commit()
		assert.Equal(s, []string{"a"}, s.stored)
		assert.Empty(s, s.commits)
		s.define(s.table.Metadata()) // a later version, on which the rows are as good
		resume()
		s.expect(nil, a)
		assert.Equal(s, []string{"a"}, s.stored)
	})
}

func TestAnOptimisticRequestIsNotConfirmedByAReadFromBeforeIt(t *testing.T) {
	onStage(t, func(s *stage) {
		resume, known := s.pauseAt("refreshed"), s.state()
		leader, early, late := s.insert("a"), s.insert("b"), s.insert("c")
		early.txn.assumed, late.txn.assumed = known, known
		s.together(leader, early)
		register(s.T, s.catalog, "other")
		late.commit()
		resume()
		s.expect(nil, leader, early)
		s.expect(ErrStale, late)
		assert.Equal(s, []string{"ab"}, s.commits)
	})
}

func TestMembersThatTheCurrentStateRefusesLeaveTheGroup(t *testing.T) {
	onStage(t, func(s *stage) {
		s.cached = s.state()
		a, b, c, d := s.insert("a"), s.insert("b"), s.insert("c"), s.insert("d")
		a.txn.assumed, c.txn.assumed = s.cached, s.cached
		register(s.T, s.catalog, "other")
		s.together(a, b, c, d)
		s.expect(ErrStale, a, c)
		s.expect(nil, b, d)
		assert.Equal(s, []string{"bd"}, s.commits)
		assert.Equal(s, []string{"bd"}, s.stored)

		s.cached = s.state()
		e, f := s.insert("e"), s.insert("f")
		change(s.T, s.catalog, catalog.Drop{ID: s.ref.ID})
		s.together(e, f)
		requireConflict(s.T, e.result(), "dropped")
		requireConflict(s.T, f.result(), "dropped")
		assert.Equal(s, []string{"bd"}, s.stored)
	})
}
