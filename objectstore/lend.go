package objectstore

import (
	"context"
	"errors"
	"fmt"

	"deltad/objectstore/internal/remote"
)

// Loan is credentials that read and list one folder of a bucket, and nothing else, for a short time.
type Loan = remote.Loan

// Lend returns a Loan for a folder in a bucket. It fails with ErrUnsupported, and the reason, where the store or the
// server's own credentials cannot make one.
func (s *Stores) Lend(ctx context.Context, folder string) (Loan, error) {
	c, err := cloudOf(ctx, s, folder)
	if err != nil {
		return Loan{}, err
	} else if c == nil || c.address(folder).key == "" {
		return Loan{}, fmt.Errorf("%w: %w: %s is not a folder in a bucket", ErrUnsupported, remote.ErrCannotLend, folder)
	}
	loan, err := c.bucket.Lend(ctx, c.address(folder).prefix())
	if errors.Is(err, remote.ErrCannotLend) {
		return Loan{}, fmt.Errorf("%w: %w", ErrUnsupported, err)
	} else if err != nil { // not wrapped, since a refusal here says nothing of the user's rights or of the table
		return Loan{}, fmt.Errorf("get credentials for %s: %s", folder, err.Error())
	}
	return loan, nil
}
