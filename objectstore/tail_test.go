package objectstore_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

func TestIsLast(t *testing.T) {
	for _, test := range []struct {
		put, deleted string
		want         bool
	}{
		{put: "06.json 07.checkpoint.parquet 07.crc _last_checkpoint checkpoints/09.json .tmp", want: true},
		{put: "08.json"},
		{put: "11.json"},
		{put: "08.checkpoint.parquet"},
		{put: "07.json"},
		{deleted: "07.json"},
		{put: "07.checkpoint.parquet", deleted: "07.json"},
	} {
		store, log := objectstore.NewLocal(), t.TempDir()
		file, err := store.PutIfAbsent(t.Context(), log+"/07.json", nil)
		require.NoError(t, err)
		for name := range strings.FieldsSeq(test.put) {
			require.NoError(t, store.Put(t.Context(), log+"/"+name, strings.NewReader("new")))
		}
		for name := range strings.FieldsSeq(test.deleted) {
			require.NoError(t, store.Delete(t.Context(), log, log+"/"+name))
		}
		last, err := objectstore.IsLast(t.Context(), store, file)
		require.NoError(t, err)
		assert.Equal(t, test.want, last, test)
	}
}
