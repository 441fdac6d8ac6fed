package remote

import "time"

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
