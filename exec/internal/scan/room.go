package scan

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// Room is a plan.Room whose files can go before the statement ends. It is safe for concurrent use.
type Room struct {
	rooms    *rooms
	mu       sync.Mutex
	releases []func(context.Context)
}

// rooms share a scratch folder of the execution's.
type rooms struct {
	folder string
	paths  atomic.Int64
}

func (s *Set) newRooms() (*rooms, error) {
	folder, err := s.host.ScratchPath()
	if err != nil {
		return nil, err
	}
	return &rooms{folder: folder}, os.Mkdir(folder, 0o700)
}

func (r *rooms) next() *Room { return &Room{rooms: r} }

// NewRoom returns an empty Room, which the caller must Release.
func (s *Set) NewRoom() (*Room, error) {
	all, err := s.newRooms()
	return all.next(), err
}

// ScratchPath implements plan.Room.
func (r *Room) ScratchPath() (string, error) {
	path := filepath.Join(r.rooms.folder, strconv.FormatInt(r.rooms.paths.Add(1), 10))
	r.Defer(func(context.Context) { _ = os.RemoveAll(path) }) // the execution's end tries again
	return path, nil
}

// Defer implements plan.Room.
func (r *Room) Defer(release func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releases = append(r.releases, release)
}

// Release lets go of all that the room holds. It may be used again.
func (r *Room) Release(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, release := range slices.Backward(r.releases) {
		release(ctx)
	}
	r.releases = nil
}
