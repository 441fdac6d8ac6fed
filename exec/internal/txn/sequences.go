package txn

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"deltad/catalog"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// A server takes the values of a sequence in blocks. It reserves each in the catalog, outside any transaction, so that no
// value is given twice, by another server or after a crash. A sequence that a transaction has made or restarted is that
// transaction's alone until it commits, as a temporary one is its session's.

const (
	// A block doubles, within these sizes, while blocks last less than blockLife.
	smallestBlock, largestBlock = 32, 1 << 16
	blockLife                   = time.Second
	// blockShare keeps a server from sitting on the last values of a sequence.
	blockShare = 1024
)

// block is the values after at, up to reserved.
type block struct {
	turn chan struct{}
	// of is the definition that it was reserved under.
	of           catalog.Sequence
	at, reserved catalog.Position
	size         uint64
	made         time.Time
}

// standing returns where a sequence really stands, given what the catalog says. If another block has been reserved
// since, that is all that anyone knows.
func (b *block) standing(p catalog.Position) catalog.Position {
	if !b.made.IsZero() && b.reserved == p {
		return b.at
	}
	return p
}

// withBlock runs work while nobody else uses the server's block of a sequence.
func (m *Manager) withBlock(ctx context.Context, id catalog.ID, work func(*block) error) error {
	found, ok := m.blocks.Load(id)
	if !ok {
		found, _ = m.blocks.LoadOrStore(id, &block{turn: make(chan struct{}, 1)})
	}
	b := found.(*block)
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
		return work(b)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stepsTo returns how many steps lead from one value to another without passing it.
func stepsTo(from, limit, step int64) uint64 { //nolint:gosec // the differences fit 64 bits without a sign
	switch {
	case step > 0 && from <= limit:
		return uint64(limit-from) / uint64(step)
	case step < 0 && from >= limit:
		return uint64(from-limit) / uint64(-step)
	}
	return 0
}

func ends(s *catalog.Sequence) (first, last int64) {
	if s.Step < 0 {
		return s.Max, s.Min
	}
	return s.Min, s.Max
}

// take returns the first of the n values that follow a position, and the position after them. Only a single value may cycle.
func take(o *catalog.Object, p catalog.Position, n int64) (first int64, _ catalog.Position, _ error) {
	s := o.Sequence
	start, limit := ends(s)
	steps := n
	if !p.Called {
		steps--
	}
	switch {
	case stepsTo(p.Last, limit, s.Step) >= uint64(steps): //nolint:gosec // n is positive
		p.Last += steps * s.Step
	case s.Cycle && n == 1:
		p.Last = start
	default:
		end := map[bool]string{true: "maximum", false: "minimum"}[s.Step > 0]
		return 0, p, sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "nextval: reached %s value of sequence %q (%d)", end, o.Name, limit)
	}
	p.Called = true
	return p.Last - (n-1)*s.Step, p, nil
}

// NextValues returns the first of n values of a sequence, which are one step apart.
func (t *Txn) NextValues(ctx context.Context, o *catalog.Object, n int64) (first int64, err error) {
	if p, own := t.ownPosition(o); own {
		if first, p, err = take(o, p, n); err == nil {
			t.session.setPosition(o.ID, p)
		}
		return first, err
	}
	err = t.m.withBlock(ctx, o.ID, func(b *block) (err error) {
		p := t.m.Catalog.Known().Position(o.ID)
		if b.of != *o.Sequence || b.reserved.Epoch != p.Epoch || stepsTo(b.at.Last, b.reserved.Last, b.of.Step) < uint64(n) { //nolint:gosec // n is positive
			first, err = t.m.reserve(ctx, o, b, n)
			return err
		}
		first, b.at, err = take(o, b.at, n)
		return err
	})
	return first, err
}

// reserve takes n values and a new block after them.
func (m *Manager) reserve(ctx context.Context, o *catalog.Object, b *block, n int64) (int64, error) {
	if b.size = min(2*b.size, largestBlock); time.Since(b.made) > blockLife {
		b.size = smallestBlock
	}
	for {
		p := m.Catalog.Known().Position(o.ID)
		first, at, err := take(o, b.standing(p), n)
		if err != nil {
			return 0, err
		}
		_, limit := ends(o.Sequence)
		end := at
		end.Last += int64(min(b.size, stepsTo(at.Last, limit, o.Sequence.Step)/blockShare)) * o.Sequence.Step //nolint:gosec // a block is small
		switch err := m.advance(ctx, o, catalog.Advance{ID: o.ID, From: &p, To: end}); {
		case err == nil:
			b.of, b.at, b.reserved, b.made = *o.Sequence, at, end, time.Now()
			return first, nil
		case !errors.Is(err, catalog.ErrMoved):
			return 0, err
		}
	}
}

func (m *Manager) advance(ctx context.Context, o *catalog.Object, change catalog.Advance) error {
	_, err := m.Catalog.Commit(ctx, []catalog.Change{change})
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return conflict("sequence %s was dropped", o.Name)
	case errors.Is(err, objectstore.ErrOutcomeUnknown): // which is not that of the transaction
		return sqlerr.New(sqlerr.IOError, "cannot move sequence %s: %v", o.Name, err)
	}
	return err
}

// ReturnBlocks gives back the values that the server has not used, so that a restart leaves no gap.
func (m *Manager) ReturnBlocks(ctx context.Context) {
	var changes []catalog.Change
	for id, value := range m.blocks.Range {
		if id, b := id.(catalog.ID), value.(*block); b.at != b.reserved && m.Catalog.Known().Position(id) == b.reserved {
			changes = append(changes, catalog.Advance{ID: id, From: &b.reserved, To: b.at})
		}
	}
	if changes != nil {
		_, _ = m.Catalog.Commit(ctx, changes) // a gap does no harm
	}
}

// ownPosition returns where a sequence stands, if no other transaction can see that.
func (t *Txn) ownPosition(o *catalog.Object) (_ catalog.Position, own bool) {
	staged := t.state.Position(o.ID)
	if t.latest.Get(o.ID) != nil && t.latest.Position(o.ID).Epoch == staged.Epoch {
		return staged, false
	}
	if p, moved := t.session.positions[epoch{o.ID, staged.Epoch}]; moved {
		return p, true
	}
	return staged, true
}

// epoch is a sequence from one restart to the next. A savepoint may bring an earlier one back.
type epoch struct {
	of catalog.ID
	n  int64
}

func (s *Session) setPosition(id catalog.ID, p catalog.Position) {
	if s.positions == nil {
		s.positions = map[epoch]catalog.Position{}
	}
	s.positions[epoch{id, p.Epoch}] = p
}

// stagePositions makes the commit record how far the transaction has taken its own sequences.
func (t *Txn) stagePositions() error {
	for e, p := range t.session.positions {
		id := e.of
		o := t.state.Get(id)
		if t.IsTemporary(o) {
			continue
		}
		if o != nil {
			if at, own := t.ownPosition(o); own && at == p {
				if err := t.ChangeCatalog(catalog.Advance{ID: id, To: p}); err != nil {
					return err
				}
			}
		}
		delete(t.session.positions, e)
	}
	return nil
}

// Position returns where a sequence stands, as far as this server knows. No value beyond that has been given out.
func (t *Txn) Position(ctx context.Context, o *catalog.Object) (p catalog.Position, err error) {
	if p, own := t.ownPosition(o); own {
		return p, nil
	}
	err = t.m.withBlock(ctx, o.ID, func(b *block) error {
		p = b.standing(t.m.Catalog.Known().Position(o.ID))
		return nil
	})
	return p, err
}

// SetPosition moves a sequence at once, whatever becomes of the transaction.
func (t *Txn) SetPosition(ctx context.Context, o *catalog.Object, last int64, called bool) error {
	if p, own := t.ownPosition(o); own {
		t.session.setPosition(o.ID, catalog.Position{Last: last, Called: called, Epoch: p.Epoch})
		return nil
	}
	return t.m.advance(ctx, o, catalog.Advance{ID: o.ID, To: newEpoch(last, called)})
}

// StagePosition moves a sequence if the transaction commits.
func (t *Txn) StagePosition(ctx context.Context, o *catalog.Object, last int64, called bool) error {
	if t.IsTemporary(o) {
		return t.SetPosition(ctx, o, last, called)
	}
	return t.ChangeCatalog(catalog.Advance{ID: o.ID, To: newEpoch(last, called)})
}

func newEpoch(last int64, called bool) catalog.Position {
	return catalog.Position{Last: last, Called: called, Epoch: rand.Int64()} //nolint:gosec // it need only differ
}

// Counter names a sequence of the catalog or, with a Column, the identity of a table.
type Counter struct {
	ID     catalog.ID
	Column string
}

// Drawn is what currval and lastval tell a session. Its zero value is empty.
type Drawn struct {
	values map[Counter]int64
	// Last is the counter that the session has last drawn from.
	Last Counter
}

// Drawn returns that of the transaction's session.
func (t *Txn) Drawn() *Drawn { return &t.session.drawn }

// Set gives a counter its current value.
func (d *Drawn) Set(c Counter, value int64) {
	if d.values == nil {
		d.values = map[Counter]int64{}
	}
	d.values[c] = value
}

// Note is Set for a value that has been drawn.
func (d *Drawn) Note(c Counter, value int64) {
	d.Set(c, value)
	d.Last = c
}

// Value returns a counter's current value, if it has one.
func (d *Drawn) Value(c Counter) (int64, bool) {
	value, ok := d.values[c]
	return value, ok
}
