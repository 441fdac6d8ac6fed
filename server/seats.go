package server

import (
	"container/list"
	"context"
	"sync"

	"deltad/internal/sqlerr"
)

const (
	// maxReserved is how many sessions are kept for admins, though never more than a tenth.
	maxReserved = 3
	// minWaiting leaves room for cancel requests and bursts of logins, however few sessions are allowed.
	minWaiting = 64
)

// seats counts the sessions, and the connections that have not logged in yet.
type seats struct {
	limit int

	mu      sync.Mutex
	taken   int
	waiting list.List // of context.CancelCauseFunc, oldest first
}

func errTooManyClients() *sqlerr.Error {
	return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
}

// wait counts a new connection until leave is called. When too many wait, the oldest is turned away and not the
// newest: a real login is quick, so silent connections cannot keep it out.
func (s *seats) wait(turnAway context.CancelCauseFunc) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting.Len() >= max(s.limit, minWaiting) {
		if oldest, ok := s.waiting.Remove(s.waiting.Front()).(context.CancelCauseFunc); ok {
			oldest(errTooManyClients().WithDetail("Too many connections have not logged in yet."))
		}
	}
	place := s.waiting.PushBack(turnAway)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.waiting.Remove(place) // which does nothing the second time
	}
}

// take counts a session until release is called.
func (s *seats) take(admin bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.taken >= s.limit:
		return errTooManyClients().WithDetail("The limit is max-connections = %d.", s.limit)
	case !admin && s.taken >= s.limit-min(maxReserved, s.limit/10):
		return sqlerr.New(sqlerr.TooManyConnections, "remaining connection slots are reserved for admins").
			WithDetail("The limit is max-connections = %d.", s.limit)
	}
	s.taken++
	return nil
}

func (s *seats) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
}
