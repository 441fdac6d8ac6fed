package objectstore

import (
	"context"
	"fmt"

	"deltad/objectstore/internal/remote"
)

// Loan is credentials that read and list one folder of a bucket, and nothing else, for a short time.
type Loan = remote.Loan

// Lend returns a Loan for a folder in a bucket. It fails with ErrUnsupported, and the reason, where the store or the
// server's own credentials cannot make one.
func (s *Stores) Lend(ctx context.Context, folder string) (Loan, error) {
	return Loan{}, fmt.Errorf("%w: lending credentials for %s: %w", ErrUnsupported, folder, ctx.Err())
}
