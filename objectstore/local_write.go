package objectstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
)

// Every write fills and syncs a temporary file, gives it its name in one step, and syncs the folder.
// So nobody sees half an object, and a write that returned survives a power cut. PutFile makes its two syncs at once.

func (l *local) Put(ctx context.Context, location string, body io.Reader) error {
	_, err := l.write(ctx, location, body, (*os.Root).Rename)
	return err
}

func (l *local) PutIfAbsent(ctx context.Context, location string, data []byte) (Object, error) {
	return l.write(ctx, location, bytes.NewReader(data), func(folder *os.Root, temp, name string) error {
		if ready, ok := ctx.Value(prerequisiteKey{}).(func() error); ok {
			if err := ready(); err != nil {
				return err
			}
		}
		return linkTemp(folder, temp, name)
	})
}

func (l *local) CompareAndSwap(ctx context.Context, location, version string, data []byte) (Object, error) {
	if err := check(ctx, location); err != nil {
		return Object{}, err
	}
	// Unlike the other writes this one makes no folder, so it cannot bring back a deleted table's.
	temp, err := l.createTemp(location)
	if err != nil {
		return Object{}, notWritten(location, readError(location, err))
	}
	return temp.publish(location, bytes.NewReader(data), func(folder *os.Root, temp, name string) error {
		unlock, err := lockFolder(ctx, folder)
		if err != nil {
			return err
		}
		defer unlock()
		current, err := statFile(location)
		if err != nil {
			return err
		}
		if current.Version != version {
			return ErrChanged
		}
		return folder.Rename(temp, name)
	})
}

func (l *local) PutFile(ctx context.Context, location, localPath string) error {
	if err := check(ctx, location); err != nil {
		return err
	}
	f, err := os.OpenFile(localPath, readFlags, 0)
	if err != nil {
		return notWritten(location, err)
	}
	defer func() { _ = f.Close() }()
	name := filepath.Base(location)
	err = l.inFolder(location, func() error {
		return l.fence.inside(filepath.Dir(location), func(folder *os.Root) error {
			err := withDescriptor(folder, func(fd int) error { return unix.Linkat(unix.AT_FDCWD, localPath, fd, name, 0) })
			return linked(err, f.Stat, folder, name)
		})
	})
	if errors.Is(err, syscall.EXDEV) {
		_, err = l.write(ctx, location, f, linkTemp)
		return err
	} else if err != nil {
		return notWritten(location, err)
	}
	// Nothing refers to the name before this returns, so it may become durable before the content.
	named := make(chan error, 1)
	go func() { named <- syncName(location) }()
	if err := f.Sync(); err != nil {
		<-named
		if removeErr := l.remove(location, (*os.Root).Remove); removeErr != nil {
			return errors.Join(err, removeErr)
		}
		return notWritten(location, err)
	}
	return <-named
}

// naming gives a temporary file its name.
type naming func(folder *os.Root, temp, name string) error

func (l *local) write(ctx context.Context, location string, body io.Reader, name naming) (Object, error) {
	var temp tempFile
	err := check(ctx, location)
	if err == nil {
		err = l.inFolder(location, func() (err error) {
			temp, err = l.createTemp(location)
			return err
		})
	}
	if err != nil {
		return Object{}, notWritten(location, err)
	}
	return temp.publish(location, body, name)
}

type tempFile struct {
	folder *os.Root
	name   string
	file   *os.File
}

// createTemp starts the name with a dot, which Delta's readers pass over.
func (l *local) createTemp(location string) (t tempFile, err error) {
	if t.folder, err = l.fence.enter(filepath.Dir(location)); err != nil {
		return t, err
	}
	t.name = "." + uuid.NewString() + ".tmp"
	if t.file, err = t.folder.OpenFile(t.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o666); err != nil {
		_ = t.folder.Close()
	}
	return t, err
}

func (t tempFile) publish(location string, body io.Reader, name naming) (Object, error) {
	defer func() { _ = t.folder.Close() }()
	object, err := t.fill(location, body)
	if err = errors.Join(err, t.file.Close()); err == nil {
		err = name(t.folder, t.name, filepath.Base(location))
	}
	_ = t.folder.Remove(t.name)
	if err != nil {
		return Object{}, notWritten(location, err)
	}
	return object, syncName(location)
}

func (t tempFile) fill(location string, body io.Reader) (Object, error) {
	if _, err := io.Copy(t.file, body); err != nil {
		return Object{}, err
	}
	// The kernel stamps files with a clock that lags by some milliseconds: too coarse for versions and commit times.
	// Where the time cannot be set, that stamp has to do.
	_ = t.folder.Chtimes(t.name, time.Time{}, time.Now())
	if err := t.file.Sync(); err != nil {
		return Object{}, err
	}
	info, err := t.file.Stat()
	return describe(location, info, err)
}

func linkTemp(folder *os.Root, temp, name string) error {
	return linked(folder.Link(temp, name), func() (fs.FileInfo, error) { return folder.Lstat(temp) }, folder, name)
}

// linked interprets the result of making a link to a source.
func linked(err error, source func() (fs.FileInfo, error), folder *os.Root, name string) error {
	if err == nil {
		return nil
	}
	// NFS can report a failure for a link that it made.
	a, errA := source()
	b, errB := folder.Lstat(name)
	if errA == nil && errB == nil && os.SameFile(a, b) {
		return nil
	}
	if errors.Is(err, fs.ErrExist) {
		return ErrExists
	}
	return err
}

// withDescriptor is for the calls that os.Root lacks.
func withDescriptor(folder *os.Root, use func(fd int) error) error {
	f, err := folder.OpenFile(".", readFlags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return use(int(f.Fd()))
}

// inFolder runs create, making the folder of location if it is missing. It may have to do so again, because Delete removes empty folders.
func (l *local) inFolder(location string, create func() error) error {
	l.folders.RLock()
	err := create()
	l.folders.RUnlock()
	for range 8 {
		if !errors.Is(err, ErrNotExist) {
			break
		}
		l.folders.Lock()
		if err = l.makeFolder(filepath.Dir(location)); err == nil {
			err = create()
		}
		l.folders.Unlock()
	}
	return err
}

func (l *local) makeFolder(dir string) error {
	mkdir := func(parent *os.Root) error {
		if err := parent.Mkdir(filepath.Base(dir), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return syncFolder(parent)
	}
	err := l.fence.inside(filepath.Dir(dir), mkdir)
	if errors.Is(err, ErrNotExist) {
		if err = l.makeFolder(filepath.Dir(dir)); err == nil {
			err = l.fence.inside(filepath.Dir(dir), mkdir)
		}
	}
	return err
}

// lockFolder polls, because a blocking flock cannot be cancelled.
func lockFolder(ctx context.Context, folder *os.Root) (unlock func(), err error) {
	f, err := folder.OpenFile(".", readFlags, 0)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = f.Close() }
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
			time.Sleep(time.Millisecond)
			err = ctx.Err()
		}
		if err != nil {
			unlock()
			return nil, err
		}
	}
}

// syncName makes a new name durable. If that fails the object is visible, but may not survive a power cut.
func syncName(location string) error {
	if err := syncPath(filepath.Dir(location)); err != nil {
		return fmt.Errorf("%s: %w: %w", location, ErrOutcomeUnknown, err)
	}
	return nil
}

func syncFolder(folder *os.Root) error {
	f, err := folder.OpenFile(".", readFlags, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func syncPath(path string) error {
	f, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func notWritten(location string, cause error) error {
	return fmt.Errorf("write %s: %w; %w", location, cause, ErrNotWritten)
}

// Sync makes an object that another program wrote durable, with its folders up to root. In a bucket it is so already.
func Sync(root, location string) error {
	for ; IsLocal(location) && Within(root, location); location = filepath.Dir(location) {
		if err := syncPath(location); err != nil {
			return err
		}
		if location == root {
			return syncName(root)
		}
	}
	return nil
}
