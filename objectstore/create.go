package objectstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"deltad/objectstore/internal/remote"
)

const (
	createAttempts = 4
	createBackoff  = 5 * time.Millisecond
	settleTimeout  = 3 * remote.Patience
)

// Detach is context.WithoutCancel for work that should not be left half done. It waits for a busy or silent store only
// until ctx ends. From then on each request is sent once, and gets a moment to be answered.
func Detach(ctx context.Context) context.Context { return remote.Detach(ctx) }

// Briefly is Detach for cleaning up, which never waits for a busy or silent store.
func Briefly(ctx context.Context) context.Context { return remote.Hurry(context.WithoutCancel(ctx)) }

type prerequisiteKey struct{}

// CreateAfter is Create for an object that must not appear before ready has returned nil. On local disk it is written and
// synced under a temporary name meanwhile. Ready may be called more than once.
func CreateAfter(ctx context.Context, store Store, location string, data []byte, ready func() error) (Object, error) {
	if IsLocal(location) {
		ctx = context.WithValue(ctx, prerequisiteKey{}, ready) // which passes through the stores that wrap the disk's
	} else if err := ready(); err != nil {
		return Object{}, err
	}
	return Create(ctx, store, location, data)
}

// Create is PutIfAbsent for a commit point: it settles a failed put by reading the object back,
// so data must hold an id that no other writer uses.
//
// It fails with ErrExists if another writer won, and with ErrOutcomeUnknown if it could not find out.
// After any other error the object has not been written. Once the put is under way, it is detached from ctx.
func Create(ctx context.Context, store Store, location string, data []byte) (Object, error) {
	if err := ctx.Err(); err != nil {
		return Object{}, err
	}
	ctx, cancel := context.WithTimeout(Detach(ctx), settleTimeout)
	defer cancel()
	var cause error
	for attempt := range createAttempts {
		time.Sleep(createBackoff * time.Duration(attempt*attempt))
		object, err := store.PutIfAbsent(ctx, location, data)
		if err == nil || errors.Is(err, ErrOutcomeUnknown) {
			return object, err
		}
		// Even ErrExists may come from our own earlier try. If the object is absent, that try may still land,
		// so the only safe step is to send the same bytes again.
		reading, known := ctx, attempt == 0 && errors.Is(err, ErrNotWritten)
		if known { // by the store's word, which is worth one look
			reading = remote.Hurry(ctx)
		}
		stored, object, readErr := store.Get(reading, location)
		switch {
		case readErr == nil && bytes.Equal(stored, data):
			return object, nil
		case known:
			return Object{}, err
		case readErr == nil:
			return Object{}, fmt.Errorf("%s: %w", location, ErrExists)
		}
		if cause = errors.Join(err, readErr); attempt > 0 && remote.Caller(ctx).Err() != nil {
			break
		}
	}
	// The cause is not wrapped, so that nobody takes this for ErrExists.
	return Object{}, fmt.Errorf("%s: %w: %s", location, ErrOutcomeUnknown, cause.Error())
}
