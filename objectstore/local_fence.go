package objectstore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Fence says where a local location leads, once its links are resolved, and which folder that must stay in.
// It refuses a location that leads out, and returns no root for one that needs no care.
type Fence func(location string) (root, resolved string, err error)

// UseFence makes every read, write, listing and deletion on local disk stay where the fence says, even if someone swaps
// a link in meanwhile. The path that Fetch returns is the caller's to open. It must be called before the stores are used.
func (s *Stores) UseFence(fence Fence) { s.local.fence = fence }

// within opens a location with one of two functions: the first if it is not fenced, and the second if it is.
func within[T any](fence Fence, location string, plainly func(string) (T, error), beneath func(*os.Root, string) (T, error)) (none T, _ error) {
	if fence == nil {
		return plainly(location)
	}
	folder, resolved, err := fence(location)
	if err != nil {
		return none, err
	} else if folder == "" {
		return plainly(location)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return none, err
	}
	defer func() { _ = root.Close() }()
	name, _ := Relative(folder, resolved)
	opened, err := beneath(root, cmp.Or(name, "."))
	if _, fromSystem := errors.AsType[syscall.Errno](err); err != nil && !fromSystem { // os.Root has no name for its refusal
		return none, fmt.Errorf("%w: %s leads out of %s", fs.ErrPermission, location, folder)
	}
	return opened, err
}

// readFlags has O_NONBLOCK, without which a named pipe would block an open for ever, and package os would make four more
// system calls to set and clear it.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// open opens a file or a folder to read.
func (f Fence) open(location string) (*os.File, error) {
	if f != nil {
		if _, err := os.Lstat(location); isAbsent(err) { // as the next commit mostly is, which saves resolving it
			return nil, err
		}
	}
	return within(f, location,
		func(name string) (*os.File, error) { return os.OpenFile(name, readFlags, 0) },
		func(root *os.Root, name string) (*os.File, error) { return root.OpenFile(name, readFlags, 0) })
}

// inside runs act in a folder that stays the same one, whatever becomes of its path.
func (f Fence) inside(folder string, act func(*os.Root) error) error {
	root, err := f.enter(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return act(root)
}

func (f Fence) enter(folder string) (*os.Root, error) {
	// OpenRoot would wait for a named pipe.
	if info, err := os.Stat(folder); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: folder, Err: syscall.ENOTDIR}
	}
	return within(f, folder, os.OpenRoot, (*os.Root).OpenRoot)
}
