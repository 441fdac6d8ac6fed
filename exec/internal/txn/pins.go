package txn

// A statement pins the snapshots that it reads, and VACUUM and DROP leave their files alone. Each server tells the others
// of its pins in a file of the warehouse. A short statement costs no write for that: a pin is announced once it has lasted
// a while, and whoever deletes files first waits long enough for the shorter ones to be over.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"deltad/deltalog"
	"deltad/objectstore"
)

const (
	// A pin that is there at two ticks in a row is announced. pinGrace leaves the store some seconds for that.
	pinTick  = 400 * time.Millisecond
	pinGrace = 3 * time.Second
	// A server writes its file at every heartbeat, and counts as dead after silentFor.
	heartbeat = 10 * time.Second
	silentFor = 45 * time.Second
)

// sharedPin says that a version of a table is being read, which needs files in a folder: its own, or as a clone its source's.
// Locations in the warehouse are relative to it.
type sharedPin struct {
	Folder  string `json:"folder"`
	Table   string `json:"table"`
	Version int64  `json:"version"`
}

type announcement struct {
	Pins []sharedPin `json:"pins"`
}

// pins counts the uses of snapshots by this server's running statements.
type pins struct {
	mu       sync.Mutex
	byFolder map[string]*folderPins
}

// folderPins are the snapshots that need files in one table's folder. There is at least one.
type folderPins struct {
	uses map[*deltalog.Snapshot]int
	// dropped is set if the folder is to be deleted once they are released.
	dropped bool
}

func (p *pins) add(s *deltalog.Snapshot, folders []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byFolder == nil {
		p.byFolder = map[string]*folderPins{}
	}
	for _, folder := range folders {
		if p.byFolder[folder] == nil {
			p.byFolder[folder] = &folderPins{uses: map[*deltalog.Snapshot]int{}}
		}
		p.byFolder[folder].uses[s]++
	}
}

// remove returns the folders of dropped tables that nobody reads any more.
func (p *pins) remove(s *deltalog.Snapshot, folders []string) (garbage []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, folder := range folders {
		pinned := p.byFolder[folder]
		if pinned.uses[s]--; pinned.uses[s] == 0 {
			delete(pinned.uses, s)
		}
		if len(pinned.uses) > 0 {
			continue
		}
		if delete(p.byFolder, folder); pinned.dropped {
			garbage = append(garbage, folder)
		}
	}
	return garbage
}

// deferDrop reports whether a folder is still being read. If so, its last reader is to delete it.
func (p *pins) deferDrop(folder string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	pinned := p.byFolder[folder]
	if pinned != nil {
		pinned.dropped = true
	}
	return pinned != nil
}

func (p *pins) all() map[string][]*deltalog.Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := make(map[string][]*deltalog.Snapshot, len(p.byFolder))
	for folder, pinned := range p.byFolder {
		all[folder] = slices.Collect(maps.Keys(pinned.uses))
	}
	return all
}

// Pin keeps VACUUM and DROP, on any server, from deleting the files of a snapshot until release is called, once.
func (m *Manager) Pin(s *deltalog.Snapshot) (release func(context.Context)) {
	folders := append([]string{s.Table().Location()}, m.Catalog.ClonedFrom(s.Table().Location())...)
	m.pins.add(s, folders)
	return func(ctx context.Context) {
		if garbage := m.pins.remove(s, folders); len(garbage) > 0 {
			m.collectGarbage(context.WithoutCancel(ctx), garbage...)
		}
	}
}

// Pinned returns the snapshots that this server's running statements read, and that need files in a table's folder.
func (m *Manager) Pinned(location string) []*deltalog.Snapshot { return m.pins.all()[location] }

// PinnedElsewhere is Pinned for the other servers. If there are any it waits, so as to miss no statement that has begun.
func (m *Manager) PinnedElsewhere(ctx context.Context, location string) (snapshots []*deltalog.Snapshot, _ error) {
	pins, err := m.awaitPins(ctx)
	if err != nil {
		return nil, err
	}
	for _, pin := range pins {
		if pin.Folder != m.sharedName(location) {
			continue
		}
		table := pin.Table
		if objectstore.IsLocal(table) && !path.IsAbs(table) {
			table = objectstore.Join(m.warehouse, table)
		}
		s, err := m.tables.open(table).log.At(ctx, pin.Version)
		if err == nil {
			snapshots = append(snapshots, s)
		} else if !errors.Is(err, deltalog.ErrVersionNotFound) && !errors.Is(err, deltalog.ErrNotATable) {
			return nil, fmt.Errorf("cannot tell which files another server reads: %w", err)
		}
	}
	return snapshots, nil
}

func (m *Manager) sharedName(location string) string {
	if name, inside := objectstore.Relative(m.warehouse, location); inside {
		return name
	}
	return location
}

func (m *Manager) serversFolder() string { return objectstore.Join(m.warehouse, "_deltad", "servers") }

// Announce tells the other servers of this one, whose name no other running server has. The result keeps them told of its
// pins until its context ends.
func (m *Manager) Announce(ctx context.Context, name string) (keep func(context.Context)) {
	m.announcement = objectstore.Join(m.serversFolder(), url.PathEscape(name)+".json")
	var announced, seen map[sharedPin]bool
	var next time.Time
	failing := false
	announce := func(ctx context.Context, pins map[sharedPin]bool) {
		data, err := json.Marshal(announcement{slices.Collect(maps.Keys(pins))})
		if err == nil {
			err = m.Store.Put(objectstore.Freeing(ctx), m.announcement, bytes.NewReader(data))
		}
		if err == nil {
			announced, next = pins, time.Now().Add(heartbeat)
		} else if !failing && ctx.Err() == nil {
			m.log.Warn("cannot tell other servers what this one reads", zap.Error(err))
		}
		failing = err != nil
	}
	announce(ctx, nil)
	return func(ctx context.Context) {
		for {
			select {
			case <-time.After(pinTick):
			case <-ctx.Done():
				_ = m.Store.Delete(objectstore.Briefly(ctx), m.serversFolder(), m.announcement) // or else it expires
				return
			}
			earlier := seen
			seen = m.sharedPins()
			lasting := maps.Clone(seen)
			maps.DeleteFunc(lasting, func(pin sharedPin, _ bool) bool { return !earlier[pin] })
			if !maps.Equal(lasting, announced) || time.Now().After(next) {
				announce(ctx, lasting)
			}
		}
	}
}

func (m *Manager) sharedPins() map[sharedPin]bool {
	pins := map[sharedPin]bool{}
	for folder, snapshots := range m.pins.all() {
		for _, s := range snapshots {
			if s.Version() < 0 || objectstore.Within(m.scratch, folder) {
				continue
			}
			pin := sharedPin{m.sharedName(folder), m.sharedName(s.Table().Location()), s.Version()}
			pins[pin] = true
			if preparedFor(s) != 0 { // it may hold a decided commit, which the next version applies
				pin.Version++
				pins[pin] = true
			}
		}
	}
	return pins
}

// otherServers returns the files of those that are alive, and deletes the rest.
func (m *Manager) otherServers(ctx context.Context) (alive []string, _ error) {
	var others []objectstore.Object
	now := time.Now()
	for object, err := range m.Store.List(ctx, m.serversFolder(), objectstore.ListOptions{}) {
		switch {
		case err != nil:
			return nil, err
		case object.Location == m.announcement:
			now = object.ModTime // by the store's clock
		case !strings.HasPrefix(path.Base(object.Location), "."):
			others = append(others, object)
		}
	}
	for _, object := range others {
		if now.Sub(object.ModTime) < silentFor {
			alive = append(alive, object.Location)
		} else {
			_ = m.Store.Delete(ctx, m.serversFolder(), object.Location) // the next call tries again
		}
	}
	return alive, nil
}

// awaitPins returns the pins of all statements that had begun on other servers at the call, and are still running.
func (m *Manager) awaitPins(ctx context.Context) (pins []sharedPin, _ error) {
	servers, err := m.otherServers(ctx)
	if err != nil || len(servers) == 0 {
		return nil, err
	}
	select {
	case <-time.After(pinGrace):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for _, location := range servers {
		var a announcement
		data, _, err := m.Store.Get(ctx, location)
		if err == nil {
			err = json.Unmarshal(data, &a)
		}
		if err != nil && !errors.Is(err, objectstore.ErrNotExist) {
			return nil, fmt.Errorf("cannot tell what another server reads from %s: %w", location, err)
		}
		pins = append(pins, a.Pins...)
	}
	return pins, nil
}
