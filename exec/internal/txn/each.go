package txn

import (
	"context"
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
			defer func() { // nothing above this goroutine would keep a panic from ending the server
				if p := recover(); p != nil {
					err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p)
				}
			}()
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
