package objectstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	createAttempts = 4
	createBackoff  = 5 * time.Millisecond
	settleTimeout  = 30 * time.Second
)

// Create is PutIfAbsent for a commit point: it settles a failed put by reading the object back,
// so data must hold an id that no other writer uses.
//
// It fails with ErrExists if another writer won, and with ErrOutcomeUnknown if it could not find out.
// After any other error the object has not been written. Once the put is under way, cancelling ctx does not stop it.
func Create(ctx context.Context, store Store, location string, data []byte) (Object, error) {
	if err := ctx.Err(); err != nil {
		return Object{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	var cause error
	for attempt := range createAttempts {
		time.Sleep(createBackoff * time.Duration(attempt*attempt))
		object, err := store.PutIfAbsent(ctx, location, data)
		if err == nil || errors.Is(err, ErrOutcomeUnknown) || attempt == 0 && errors.Is(err, ErrNotWritten) {
			return object, err
		}
		// Even ErrExists may come from our own earlier try. If the object is absent, that try may still land,
		// so the only safe step is to send the same bytes again.
		stored, object, readErr := store.Get(ctx, location)
		switch {
		case readErr != nil:
			cause = errors.Join(err, readErr)
		case bytes.Equal(stored, data):
			return object, nil
		default:
			return Object{}, fmt.Errorf("%s: %w", location, ErrExists)
		}
	}
	// The cause is not wrapped, so that nobody takes this for ErrExists.
	return Object{}, fmt.Errorf("%s: %w: %s", location, ErrOutcomeUnknown, cause.Error())
}
