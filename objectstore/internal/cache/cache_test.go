package cache

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func bytesIn(t *testing.T, dir string) (total int64) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		total += info.Size()
	}
	return total
}

// get asks for ten bytes, and reports whether they had to be fetched.
func get(t *testing.T, c *Cache, location, version string) (fetched bool, release func(), err error) {
	_, release, err = c.Get(t.Context(), location, version, 10, func(path string) error {
		fetched = true
		return os.WriteFile(path, make([]byte, 10), 0o600)
	})
	return fetched, release, err
}

func fetches(t *testing.T, c *Cache, location, version string) bool {
	fetched, release, err := get(t, c, location, version)
	require.NoError(t, err)
	release()
	return fetched
}

func TestKeepsWhatIsInUseAndRecent(t *testing.T) {
	dir := t.TempDir()
	c, err := Open(dir, 20)
	require.NoError(t, err)
	_, releaseA, _ := get(t, c, "a", "1")
	assert.True(t, fetches(t, c, "b", "1"))
	_, releaseC, _ := get(t, c, "c", "1")
	_, _, err = get(t, c, "d", "1")
	require.ErrorIs(t, err, ErrFull)
	releaseC()
	releaseA()
	assert.True(t, fetches(t, c, "a", "2"))
	assert.False(t, fetches(t, c, "a", "1"))

	_, release, _ := get(t, c, "a", "1")
	c.Evict("a")
	assert.EqualValues(t, 10, bytesIn(t, dir))
	release()
	assert.Zero(t, bytesIn(t, dir))
}

func TestSurvivesACrashAndACleanedFolder(t *testing.T) {
	dir := t.TempDir()
	c, err := Open(dir, 100)
	require.NoError(t, err)
	fetches(t, c, "whole", "1")
	require.NoError(t, os.WriteFile(filepath.Join(dir, hash("half")+"-"+hash("1")+partial), []byte("12345"), 0o600))
	c, err = Open(dir, 100)
	require.NoError(t, err)
	assert.EqualValues(t, 10, bytesIn(t, dir))
	assert.False(t, fetches(t, c, "whole", "1"))
	assert.True(t, fetches(t, c, "half", "1"))
	require.NoError(t, os.Remove(filepath.Join(dir, hash("whole")+"-"+hash("1"))))
	assert.True(t, fetches(t, c, "whole", "1"))
}

func TestACopyInUseIsAlwaysWhole(t *testing.T) {
	const workers, size = 4, 64
	dir, broken := t.TempDir(), errors.New("broken")
	c, err := Open(dir, (workers+1)*size)
	require.NoError(t, err)
	var group sync.WaitGroup
	for worker := range workers {
		random := rand.New(rand.NewPCG(1, uint64(worker)))
		group.Go(func() {
			for range 150 {
				name := fmt.Sprint(random.IntN(8))
				path, release, err := c.Get(t.Context(), name, "v", size, func(path string) error {
					if random.IntN(5) == 0 {
						return errors.Join(broken, os.WriteFile(path, []byte("half"), 0o600))
					}
					return os.WriteFile(path, []byte(strings.Repeat(name, size)), 0o600)
				})
				if err != nil {
					assert.ErrorIs(t, err, broken)
					continue
				}
				c.Evict(fmt.Sprint(random.IntN(16)))
				data, _ := os.ReadFile(path)
				assert.Equal(t, strings.Repeat(name, size), string(data))
				release()
			}
		})
	}
	group.Wait()
	assert.Equal(t, c.size, bytesIn(t, dir))
	assert.LessOrEqual(t, c.size, c.limit)
}
