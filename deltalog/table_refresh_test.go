package deltalog

import (
	"context"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

// lastCommit is a bucket that holds one commit, and answers all but listings in a millisecond.
type lastCommit struct {
	objectstore.Store
	commit  objectstore.Object
	listing time.Duration
}

func (b *lastCommit) Stat(_ context.Context, location string) (objectstore.Object, error) {
	if time.Sleep(time.Millisecond); location != b.commit.Location {
		return objectstore.Object{}, objectstore.ErrNotExist
	}
	return b.commit, nil
}

func (b *lastCommit) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	object, err := b.Stat(ctx, location)
	return nil, object, err
}

func (b *lastCommit) List(context.Context, string, objectstore.ListOptions) iter.Seq2[objectstore.Object, error] {
	time.Sleep(b.listing)
	return func(yield func(objectstore.Object, error) bool) { yield(b.commit, nil) }
}

func TestALongLogIsRefreshedTheQuickerWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(lastCommit)
		table := NewTable(store, "s3://lake/t")
		s := table.Empty()
		s.version, s.anchor = shortLog+1, objectstore.Object{Location: table.commitLocation(shortLog + 1), Version: "a"}
		store.commit = s.anchor
		table.latest.Store(s)
		mean := func(listing time.Duration) time.Duration {
			const refreshes = 1000
			store.listing = listing
			began := time.Now()
			for range refreshes {
				require.Same(t, s, latest(t, table))
			}
			return time.Since(began) / refreshes
		}
		assert.Less(t, mean(100*time.Millisecond), 6*time.Millisecond)
		assert.Less(t, mean(time.Millisecond), 1500*time.Microsecond)
	})
}
