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
)

// Every write fills and syncs a temporary file, gives it its name in one step, and syncs the folder.
// So nobody sees half an object, and a write that returned survives a power cut.

func (l *local) Put(ctx context.Context, location string, body io.Reader) error {
	_, err := l.write(ctx, location, body, func(temp string) error { return os.Rename(temp, location) })
	return err
}

func (l *local) PutIfAbsent(ctx context.Context, location string, data []byte) (Object, error) {
	return l.write(ctx, location, bytes.NewReader(data), func(temp string) error { return link(temp, location) })
}

func (l *local) CompareAndSwap(ctx context.Context, location, version string, data []byte) (Object, error) {
	if err := check(ctx, location); err != nil {
		return Object{}, err
	}
	// Unlike the other writes this one makes no folder, so it cannot bring back a deleted table's.
	temp, err := createTemp(location)
	if err != nil {
		return Object{}, notWritten(location, readError(location, err))
	}
	return publish(temp, location, bytes.NewReader(data), func(temp string) error {
		unlock, err := lockFolder(ctx, filepath.Dir(location))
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
		return os.Rename(temp, location)
	})
}

func (l *local) PutFile(ctx context.Context, location, localPath string) error {
	if err := check(ctx, location); err != nil {
		return err
	}
	f, err := os.Open(localPath)
	if err != nil {
		return notWritten(location, err)
	}
	defer func() { _ = f.Close() }()
	if err := f.Sync(); err != nil {
		return notWritten(location, err)
	}
	err = l.inFolder(location, func() error { return link(localPath, location) })
	if errors.Is(err, syscall.EXDEV) {
		_, err = l.write(ctx, location, f, func(temp string) error { return link(temp, location) })
		return err
	} else if err != nil {
		return notWritten(location, err)
	}
	return syncName(location)
}

func (l *local) write(ctx context.Context, location string, body io.Reader, name func(temp string) error) (Object, error) {
	var temp *os.File
	err := check(ctx, location)
	if err == nil {
		err = l.inFolder(location, func() (err error) {
			temp, err = createTemp(location)
			return err
		})
	}
	if err != nil {
		return Object{}, notWritten(location, err)
	}
	return publish(temp, location, body, name)
}

func publish(temp *os.File, location string, body io.Reader, name func(temp string) error) (Object, error) {
	object, err := fill(temp, location, body)
	if err = errors.Join(err, temp.Close()); err == nil {
		err = name(temp.Name())
	}
	_ = os.Remove(temp.Name())
	if err != nil {
		return Object{}, notWritten(location, err)
	}
	return object, syncName(location)
}

func fill(temp *os.File, location string, body io.Reader) (Object, error) {
	if _, err := io.Copy(temp, body); err != nil {
		return Object{}, err
	}
	// The kernel stamps files with a clock that lags by some milliseconds: too coarse for versions and commit times.
	// Where the time cannot be set, that stamp has to do.
	_ = os.Chtimes(temp.Name(), time.Time{}, time.Now())
	if err := temp.Sync(); err != nil {
		return Object{}, err
	}
	info, err := temp.Stat()
	return describe(location, info, err)
}

// createTemp starts the name with a dot, which Delta's readers pass over.
func createTemp(location string) (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(location), "."+uuid.NewString()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func link(from, to string) error {
	err := os.Link(from, to)
	if err == nil {
		return nil
	}
	// NFS can report a failure for a link that it made.
	a, errA := os.Stat(from)
	b, errB := os.Stat(to)
	if errA == nil && errB == nil && os.SameFile(a, b) {
		return nil
	}
	if errors.Is(err, fs.ErrExist) {
		return ErrExists
	}
	return err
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
		if err = makeFolder(filepath.Dir(location)); err == nil {
			err = create()
		}
		l.folders.Unlock()
	}
	return err
}

func makeFolder(dir string) error {
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, ErrNotExist) {
		if err = makeFolder(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o777)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(filepath.Dir(dir))
}

// lockFolder polls, because a blocking flock cannot be cancelled.
func lockFolder(ctx context.Context, dir string) (unlock func(), err error) {
	f, err := os.Open(dir)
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

func syncPath(path string) error {
	f, err := os.Open(path)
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
