package remote

import (
	"errors"
	"fmt"
	"time"
)

// LoanPeriod is how long a Loan lasts, where the store lets us choose.
const LoanPeriod = time.Hour

var (
	// ErrCannotLend is wrapped, with the reason, where no narrow enough credentials can be made.
	ErrCannotLend = errors.New("credentials cannot be lent")
	// ErrNothingToLend is that of an anonymous client.
	ErrNothingToLend = fmt.Errorf("%w: the server has none for this bucket", ErrCannotLend)
)

// Loan is short-lived credentials in the form of one vendor.
type Loan struct {
	Expires time.Time
	// AccessKeyID, SecretAccessKey and SessionToken are S3's.
	AccessKeyID, SecretAccessKey, SessionToken string
	// SAS is Azure's, as the query of a URL.
	SAS string
	// AccessToken is Google's.
	AccessToken string
}
