// Package progress tells a client, now and then, how far a long statement has come.
package progress

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
)

// Reporter follows one statement. It sends only from the goroutine that made it, since no other may write to the
// client. A nil Reporter is silent.
type Reporter struct {
	interval   time.Duration
	began, due time.Time
	send       func(message string)

	mu   sync.Mutex
	done string
	// doing is set while work runs on another goroutine.
	doing func() string
	used  bool
}

// New returns a reporter that sends at most once per interval, and nothing in the first. It is nil for no interval.
func New(interval time.Duration, send func(message string)) *Reporter {
	if interval <= 0 {
		return nil
	}
	now := time.Now()
	return &Reporter{interval: interval, began: now, due: now.Add(interval), send: send}
}

// Done says how much of the statement is done.
func (r *Reporter) Done(format string, args ...any) {
	if r == nil {
		return
	}
	r.mu.Lock()
	r.done = fmt.Sprintf(format, args...)
	elsewhere := r.doing != nil
	r.mu.Unlock()
	if !elsewhere && !time.Now().Before(r.due) {
		r.report()
	}
}

// Used reports whether the statement has done any work that could have been long.
func (r *Reporter) Used() bool { return r != nil && r.used }

// During runs a step that may be long, on another goroutine, and reports until it ends. It must not use the client.
func (r *Reporter) During(step string, work func() error) error {
	return r.Watch(func() string { return step }, work)
}

// Watch is During for a step whose description changes. The work may call the reporter.
func (r *Reporter) Watch(step func() string, work func() error) (err error) {
	if r == nil {
		return work()
	}
	outer := r.swap(step)
	defer func() { r.swap(outer) }()
	if outer != nil {
		return work()
	}
	r.used = true
	ended := make(chan any)
	go func() {
		defer func() {
			p := recover()
			if p != nil {
				p = Panic{p, debug.Stack()}
			}
			ended <- p
		}()
		err = work()
	}()
	for {
		select {
		case p := <-ended:
			if p != nil {
				panic(p)
			}
			return err
		case <-time.After(time.Until(r.due)):
			r.report()
		}
	}
}

// Panic is a panic of a step, raised again on the statement's goroutine.
type Panic struct {
	Value any
	Stack []byte
}

func (r *Reporter) swap(step func() string) (old func() string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old, r.doing = r.doing, step
	return old
}

func (r *Reporter) report() {
	r.mu.Lock()
	parts, doing := []string{r.done}, r.doing
	r.mu.Unlock()
	if doing != nil {
		parts = append(parts, doing())
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	r.send(fmt.Sprintf("progress after %s: %s", time.Since(r.began).Round(time.Second), strings.Join(parts, "; ")))
	r.due = time.Now().Add(r.interval)
}
