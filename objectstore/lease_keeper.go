package objectstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"deltad/objectstore/internal/remote"
)

const (
	leaseName   = "_deltad/lease.json"
	leaseFormat = 1
	// graceFactor is how many polls a server has to collect a lease that was freed for it, and how many the holder drains for after a request.
	graceFactor = 10
	// With more leases than these a server looks at each less often, and takes each for longer, so that keeping them
	// all costs no more than keeping these. Otherwise a statement on n tables would take n times as long for each.
	promptLeases, shortLeases = 32, 256
	// In a bucket, where every request is paid for, a lease that no other server has had or asked for in contendedFor is
	// polled uncontendedFactor times less often.
	contendedFor      = time.Minute
	uncontendedFactor = 5
	// Google takes one write a second to an object, and a hand-over is three. So turns there are longer.
	googleSpacing = time.Second
	googleFactor  = 4
)

// leaseRecord is the stored form of a lease. It is overwritten rather than deleted, which keeps the generation rising.
type leaseRecord struct {
	Format     int    `json:"format"`
	Owner      string `json:"owner"` // empty if the lease is free
	Session    string `json:"session,omitempty"`
	Generation int64  `json:"generation"`
	Renewals   int64  `json:"renewals"`
	TTLMillis  int64  `json:"ttlMillis"`
	// Expires is for people. Servers time an unchanged record on their own clocks.
	Expires time.Time `json:"expires"`
	// WantedBy is the server that asked for the lease, and so is next.
	WantedBy string `json:"wantedBy,omitempty"`
}

// keeper is the goroutine that takes, renews and frees one lease. Each step reads the record and decides from it alone,
// so a write whose reply was lost needs no special care.
type keeper struct {
	*Leases
	h               *holding
	table, location string
	seen            leaseRecord // the record as last read, without WantedBy
	seenAt          time.Time   // when it was first read so
	renewAt         time.Time
	contendedAt     time.Time // when another server last showed in the record
	turnedAt        time.Time // when one first asked for the lease, or it last changed hands between servers
	takenAt         time.Time

	// poll is LeaseOptions.Poll for this store, and spacing the least time between two writes of the record.
	poll, spacing time.Duration
	version       string    // of the record, as last read or written
	writableAt    time.Time // when that may be replaced
}

func (l *Leases) newKeeper(table string, h *holding) *keeper {
	k := &keeper{Leases: l, h: h, table: table, location: Join(table, leaseName), poll: l.opts.Poll}
	if isGoogle(table) {
		k.poll, k.spacing = googleFactor*k.poll, googleSpacing
	}
	return k
}

// noteVersion is told of each version of the record. The store's time, which may be cut to the second, spares the wait for an old one.
func (k *keeper) noteVersion(object Object) {
	if object.Version != k.version {
		k.version, k.writableAt = object.Version, time.Now().Add(min(k.spacing, time.Until(object.ModTime)+2*k.spacing))
	}
}

func (k *keeper) run(ctx context.Context) {
	defer close(k.h.stopped)
	defer k.h.stop()
	for answered := time.Now(); ; {
		deadline := time.Now().Add(k.opts.TTL)
		stepCtx, cancel := context.WithDeadline(ctx, deadline)
		err := k.step(stepCtx)
		cancel()
		if time.Since(deadline) > graceFactor*k.poll { // this process stood still, which is no fault of the store
			err = nil
		}
		if !errors.Is(err, remote.ErrBusy) {
			answered = time.Now()
		} else if time.Since(answered) < remote.Patience { // which is longer than a step
			err = nil
		}
		if ctx.Err() != nil || !k.report(err) {
			return
		}
		select {
		case <-time.After(k.rest()):
		case <-k.h.wake:
		case <-ctx.Done():
			return
		}
	}
}

// pace is how servers take turns on a lease that more than one wants.
type pace struct {
	// A holder keeps the lease for slice, so that it commits many times for each hand-over, unless it goes unused for lull.
	// Its transactions may all be waiting for another table, whose holder in turn waits for this one.
	slice, lull time.Duration
	// poll is how often the holder and the waiters look while the lease changes hands.
	poll time.Duration
}

func (k *keeper) pace() pace {
	poll := k.poll
	if IsLocal(k.table) {
		return pace{slice: 3 * poll, lull: poll / 20, poll: poll / 32}
	}
	return pace{slice: 10 * poll, lull: poll / 2, poll: poll}
}

// rest returns the time until the next step.
func (k *keeper) rest() time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.turnedAt) < graceFactor*k.poll {
		brisk := k.pace().poll
		return min(k.poll, max(brisk, brisk*time.Duration(len(k.tables))/promptLeases))
	}
	if k.h.waiters > 0 && time.Now().After(k.h.validUntil) || time.Now().Before(k.h.drainUntil) {
		return k.poll
	}
	pause := k.poll * time.Duration(len(k.tables)) / promptLeases
	if !IsLocal(k.table) && time.Since(k.contendedAt) > contendedFor {
		pause = max(pause, uncontendedFactor*k.opts.Poll)
	}
	return max(k.poll, min(pause, time.Until(k.renewAt)))
}

// report tells the waiters how a step went, and returns whether the keeper is still needed.
func (k *keeper) report(err error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	h, held := k.h, time.Now().Before(k.h.validUntil)
	lostRace := errors.Is(err, ErrChanged) || errors.Is(err, ErrExists) || errors.Is(err, ErrNotExist)
	if err != nil && !lostRace && !held {
		h.err = err
		h.failures++
	}
	if held || err != nil && !lostRace {
		close(h.changed)
		h.changed = make(chan struct{})
	}
	if held || h.users > 0 || h.waiters > 0 {
		return true
	}
	if k.tables[k.table] == h {
		delete(k.tables, k.table)
	}
	return false
}

func (k *keeper) step(ctx context.Context) error {
	record, version, err := k.read(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	if record.WantedBy != "" || record.Owner != "" && record.Owner != k.owner {
		if record.Session != k.seen.Session || now.Sub(k.contendedAt) > graceFactor*k.poll {
			k.turnedAt = now
		}
		k.contendedAt = now
	}
	stamp := record
	if stamp.WantedBy = ""; stamp != k.seen || k.seenAt.IsZero() {
		k.seen, k.seenAt = stamp, now
	}
	if record.Session == k.session {
		return k.keep(ctx, record, version, now)
	}

	k.mu.Lock()
	k.h.validUntil, k.h.holder = time.Time{}, record.Owner
	wanted := k.h.waiters > 0
	select {
	case <-k.h.wake: // this step serves whoever has come so far
	default:
	}
	k.mu.Unlock()
	unchanged := now.Sub(k.seenAt)
	switch {
	case !wanted:
		return nil
	case record.Owner == k.owner,
		record.Owner != "" && unchanged >= time.Duration(record.TTLMillis)*time.Millisecond,
		record.Owner == "" && (record.WantedBy == "" || record.WantedBy == k.owner || unchanged >= graceFactor*k.poll):
		// Starting from the time keeps generations apart even if the record was deleted or damaged.
		if record.Generation++; record.Format == 0 {
			record.Generation = now.UnixMicro()
		}
		return k.claim(ctx, record, version)
	case record.WantedBy == "":
		record.WantedBy = k.owner
		return k.write(ctx, record, version)
	default:
		return nil
	}
}

// keep frees or renews a lease that the record says is ours.
func (k *keeper) keep(ctx context.Context, record leaseRecord, version string, now time.Time) error {
	k.mu.Lock()
	h, pace := k.h, k.pace()
	unusedFor := func(d time.Duration) bool { return h.users == 0 && h.waiters == 0 && now.Sub(h.lastUsed) >= d }
	yields := record.WantedBy != "" && (now.Sub(k.takenAt) >= pace.slice || unusedFor(pace.lull))
	if yields {
		h.drainUntil = now.Add(graceFactor * k.poll)
	}
	free := yields && h.users == 0 || unusedFor(k.opts.Idle)
	if free {
		h.validUntil = time.Time{}
	}
	due := !now.Before(k.renewAt) || !now.Before(h.validUntil)
	k.mu.Unlock()
	switch {
	case free:
		return k.free(ctx, record, version)
	case due:
		record.Renewals++
		return k.claim(ctx, record, version)
	default:
		return nil
	}
}

// claim takes or renews the lease. It drops any request, which a server that still waits will repeat.
func (k *keeper) claim(ctx context.Context, record leaseRecord, version string) error {
	k.mu.Lock()
	ttl := max(k.opts.TTL, k.opts.TTL*time.Duration(len(k.tables))/shortLeases)
	k.mu.Unlock()
	until := time.Now().Add(ttl)
	record.Owner, record.Session, record.WantedBy = k.owner, k.session, ""
	record.TTLMillis, record.Expires = ttl.Milliseconds(), until.UTC()
	if err := k.write(ctx, record, version); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.h.generation != record.Generation {
		k.h.drainUntil, k.takenAt = time.Time{}, time.Now()
	}
	k.h.generation, k.h.validUntil, k.h.holder = record.Generation, until, ""
	k.renewAt = until.Add(-ttl * 2 / 3)
	return nil
}

func (k *keeper) free(ctx context.Context, record leaseRecord, version string) error {
	record.Owner, record.Session, record.Expires = "", "", time.Now().UTC()
	return k.write(ctx, record, version)
}

// surrender frees the lease if it is ours.
func (k *keeper) surrender(ctx context.Context) error {
	for {
		record, version, err := k.read(ctx)
		if err != nil || record.Session != k.session {
			return err
		}
		if err := k.free(ctx, record, version); !errors.Is(err, ErrChanged) {
			return err
		}
	}
}

// read returns an empty version if there is no record. A damaged record counts as a free lease, since safety does not rest on it.
func (k *keeper) read(ctx context.Context) (leaseRecord, string, error) {
	var record leaseRecord
	data, object, err := k.store.Get(ctx, k.location)
	if errors.Is(err, ErrNotExist) {
		return record, "", nil
	} else if err != nil {
		return record, "", err
	}
	k.noteVersion(object)
	err = json.Unmarshal(data, &record)
	if record.Format > leaseFormat {
		return record, "", fmt.Errorf("%w: lease %s has format %d, and this deltad knows only format %d: upgrade it", ErrUnsupported, k.location, record.Format, leaseFormat)
	}
	if err != nil {
		record = leaseRecord{}
	}
	return record, object.Version, nil
}

func (k *keeper) write(ctx context.Context, record leaseRecord, version string) error {
	record.Format = leaseFormat
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if wait := time.Until(k.writableAt); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	object, err := k.replace(ctx, data, version)
	if err == nil {
		k.noteVersion(object)
	}
	return err
}

func (k *keeper) replace(ctx context.Context, data []byte, version string) (Object, error) {
	if version != "" {
		// A bucket's policy may allow only new objects. The gap is no danger, since safety does not rest on the lease.
		object, err := k.store.CompareAndSwap(ctx, k.location, version, data)
		if !errors.Is(err, fs.ErrPermission) || IsLocal(k.location) || k.store.Delete(ctx, k.table, k.location) != nil {
			return object, err
		}
	}
	return k.store.PutIfAbsent(ctx, k.location, data)
}
