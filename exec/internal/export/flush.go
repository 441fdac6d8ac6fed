package export

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// flushBehind sends the large files at a path to the disk while they grow, so that little is left to wait for once they
// must be durable. Stop returns its first failure, of which the system would not tell a second time.
func flushBehind(ctx context.Context, path string) (stop func() error) {
	const interval, worthwhile = 25 * time.Millisecond, 1 << 20
	ctx, cancel := context.WithCancel(ctx)
	done, flushed := make(chan error, 1), map[string]int64{}
	flush := func(file string, entry fs.DirEntry, missing error) error {
		if missing != nil || entry.IsDir() || ctx.Err() != nil {
			return nil //nolint:nilerr // the engine has not made it yet
		}
		if info, err := entry.Info(); err == nil && info.Size()-flushed[file] >= worthwhile {
			flushed[file] = info.Size()
			return withFile(file, (*os.File).Sync)
		}
		return nil
	}
	go func() {
		var err error
		for pause := interval; err == nil && ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-time.After(pause):
				began := time.Now()
				err = filepath.WalkDir(path, flush)
				pause = max(interval, time.Since(began)) // thousands of partitions take long to look through
			}
		}
		done <- err
	}()
	return func() error {
		cancel()
		return <-done
	}
}
