package txn

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"deltad/internal/sqlerr"
)

// transfers is how many files one statement sends or fetches at once.
const transfers = 16

// Each makes n requests of the store, several at a time, and stops at the first that fails.
func Each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	if n == 1 {
		return do(ctx, 0)
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(n, transfers) {
		group.Go(func() (err error) {
			defer recoverInto(&err)
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// start runs work beside the caller. Any goroutine may wait for it, any number of times.
func start(work func() error) (wait func() error) {
	var done sync.WaitGroup
	var err error
	done.Go(func() {
		defer recoverInto(&err)
		err = work()
	})
	return func() error {
		done.Wait()
		return err
	}
}

// recoverInto is deferred by a new goroutine, above which nothing would keep a panic from ending the server.
func recoverInto(err *error) {
	if p := recover(); p != nil {
		*err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p)
	}
}
