package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// StartProfiling has the engine measure the connection's statements until its release. Each that runs to its end leaves
// its profile for TakeProfile, in a new folder that the caller deletes.
func (c *Conn) StartProfiling(ctx context.Context, folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	c.scratch++ // so that the connection ends with its release, as for a scratch table
	c.profile = filepath.Join(folder, "profile.json")
	_, err := c.Exec(ctx, "SET SESSION enable_profiling = 'no_output'; SET SESSION profiling_output = "+quote(c.profile)+"; SET SESSION enable_profiling = 'json'")
	return err
}

// IsProfiling reports whether StartProfiling has been called.
func (c *Conn) IsProfiling() bool { return c.profile != "" }

// TakeProfile returns the JSON profile of the last statement, or nil if there is none or it has been taken.
func (c *Conn) TakeProfile() ([]byte, error) {
	profile, err := os.ReadFile(c.profile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return profile, errors.Join(err, os.Remove(c.profile))
}
