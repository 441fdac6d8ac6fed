package scan

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"deltad/exec/internal/table"
	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// A scan whose files do not fit in the cache is cut into parts. Each is fetched, read by a query of its own, passed to the
// statement's query through a feed, and released. Later parts are fetched while earlier ones are read.
const (
	// A stream holds a share of the cache, and of a large one no more than keeps the network busy.
	windowShare   = 2
	largestWindow = 2 << 30
	// partsAhead is how many parts may be fetched beyond those that are being read.
	partsAhead   = 4
	mostReaders  = 8
	mostPartSize = 256 // files
)

// stream is a streamed scan as one plan reads it.
type stream struct {
	plan.Stream
	scan *plan.Scan
	// condition, unless nil, holds for all rows that the plan has a use for.
	condition plan.Expr
	window    int64
	rooms     *rooms
}

// feed lets the engine read the streamed scans of a plan.
func (s *Set) feed(ctx context.Context, root plan.Node) (err error) {
	var scans []*plan.Scan
	plan.Walk(root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && scan.Stream != nil && !slices.Contains(scans, scan) {
			scans = append(scans, scan)
		}
	})
	if scans == nil {
		return nil
	}
	conditions := table.Conditions(root, s.evaluator(ctx))
	limited, wanted := firstRows(root)
	for _, scan := range scans {
		st := &stream{Stream: *scan.Stream, scan: scan.Opened(), window: windowFor(scan.Stream.Sizes, s.cacheLimit())}
		if st.rooms, err = s.newRooms(); err != nil {
			return err
		}
		var whole bool
		most := int64(math.MaxInt64)
		// The engine holds a few rows that pass a filter back until more come, so only the feed can tell that it has enough.
		if st.condition, whole = ownTerms(scan, conditions[scan], scan == limited); whole && scan == limited {
			most = wanted
		}
		feed := s.host.DuckDB().NewFeed(objectstore.Passing(ctx), most, st.produce)
		s.host.Defer(func(context.Context) { feed.Close() })
		scan.Stream.Feed = feed.Number
	}
	return nil
}

// windowFor returns how many bytes a stream may hold. Where its share has room for too few files, fetching would wait for
// reading, so it takes more of the cache.
func windowFor(sizes []int64, cache int64) int64 {
	var largest int64
	for _, size := range sizes {
		largest = max(largest, min(size, largestWindow))
	}
	return max(1, min(max(cache/windowShare, largest*int64(readerCount()+partsAhead)), cache, largestWindow))
}

func readerCount() int { return min(max(2, runtime.GOMAXPROCS(0)/2), mostReaders) }

// firstRows returns the scan of a plan that only filters its rows and keeps the first, and how many it needs.
func firstRows(root plan.Node) (_ *plan.Scan, rows int64) {
	limit, ok := belowProjections(root).(*plan.Limit)
	if !ok || limit.Count == nil {
		return nil, 0
	}
	for _, e := range plan.Exprs(limit) {
		c, ok := e.(*plan.Const)
		if !ok || c.Value.Null || !c.Value.Type.IsInteger() || c.Value.Int < 0 || c.Value.Int > math.MaxInt64/2 {
			return nil, 0
		}
		rows += c.Value.Int
	}
	for n := root; !slices.ContainsFunc(plan.Exprs(n), plan.HasSubquery); n = plan.Inputs(n)[0] {
		switch node := n.(type) {
		case *plan.Scan:
			return node, rows
		case *plan.Project, *plan.Filter:
		default:
			if n != plan.Node(limit) {
				return nil, 0
			}
		}
	}
	return nil, 0
}

// ownTerms returns the terms of a condition that a scan can test by itself, or nil, and whether those are all. One that may
// fail is among them only if the plan would test it on every row too.
func ownTerms(scan *plan.Scan, condition plan.Expr, mayFail bool) (_ plan.Expr, whole bool) {
	cols, own := duckdb.FedColumns(scan), &plan.And{}
	whole = true
	for pending := []plan.Expr{condition}; len(pending) > 0; pending = pending[1:] {
		term := pending[0]
		if and, ok := term.(*plan.And); ok {
			pending = append(pending, and.Terms...)
		} else if term == nil || plan.Volatile(term) || plan.HasSubquery(term) || !mayFail && plan.MayFail(term) || plan.Holds(term, func(e plan.Expr) bool {
			ref, ok := e.(*plan.Ref)
			return ok && !slices.Contains(cols, ref.Column)
		}) {
			whole = false
		} else {
			own.Terms = append(own.Terms, term)
		}
	}
	switch {
	case !whole && mayFail: // a term that is left out may guard another
		return ownTerms(scan, condition, false)
	case own.Terms == nil:
		return nil, whole
	case whole:
		return condition, true
	}
	return own, false
}

// flow is what the parts of one reading share.
type flow struct {
	pour engine.Pour
	// overdraft is held by the one part that may exceed the cache.
	readers, overdraft *semaphore.Weighted
}

func (st *stream) produce(ctx context.Context, pour engine.Pour) error {
	readers := readerCount()
	f := flow{pour: pour, readers: semaphore.NewWeighted(int64(readers)), overdraft: semaphore.NewWeighted(1)}
	window, partBytes := semaphore.NewWeighted(st.window), st.window/int64(readers+partsAhead)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(readers + partsAhead)
	// The first parts are small, for a reader who wants only a few rows.
	for from, files := 0, 1; from < len(st.Sizes) && running.Err() == nil; files = min(2*files, mostPartSize) {
		to, bytes := from+1, st.Sizes[from]
		for ; to < min(from+files, len(st.Sizes)) && bytes+st.Sizes[to] <= partBytes; to++ {
			bytes += st.Sizes[to]
		}
		part, share := st.scan.Files[from:to], max(0, min(bytes, st.window))
		if from = to; window.Acquire(running, share) != nil {
			break
		}
		group.Go(func() (err error) {
			defer window.Release(share)
			defer func() {
				if p := recover(); p != nil {
					err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p)
				}
			}()
			return st.pass(running, f, part)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// pass takes one part through the cache. If there is no room it goes beyond that, so a stream never waits for another.
func (st *stream) pass(ctx context.Context, f flow, files []plan.ScanFile) error {
	if err := st.read(ctx, f, files); !errors.Is(err, objectstore.ErrCacheFull) {
		return err
	}
	if err := f.overdraft.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.overdraft.Release(1)
	return st.read(objectstore.Overdrawing(ctx), f, files)
}

func (st *stream) read(ctx context.Context, f flow, files []plan.ScanFile) error {
	part, room := st.scan.Opened(), st.rooms.next()
	defer room.Release(ctx)
	part.Stream, part.Files, part.Deleted, part.Magnitude = nil, slices.Clone(files), "", nil
	if err := st.Open(ctx, part, room); err != nil {
		return err
	}
	sql, columns, err := duckdb.FeedPart(ctx, part, st.condition)
	if err == nil {
		err = f.readers.Acquire(ctx, 1)
	}
	if err != nil {
		return err
	}
	defer f.readers.Release(1)
	return f.pour(ctx, sql, columns)
}
