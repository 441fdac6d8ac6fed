package deltalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCleanupDeletesTheSidecarsThatNoCheckpointNames(t *testing.T) {
	s := create(t, definition(map[string]string{"delta.logRetentionDuration": "interval 0 hours"}))
	s = commit(t, s, file("a"))
	require.NoError(t, s.table.Checkpoint(t.Context(), s))
	s = commit(t, s, &Txn{AppID: "app", Version: 1})
	// A classic checkpoint has the columns of a sidecar.
	content, err := os.ReadFile(s.table.checkpointLocation(1))
	require.NoError(t, err)
	sidecars := s.table.log + "/_sidecars/"
	require.NoError(t, os.Mkdir(sidecars, 0o750))
	for name, age := range map[string]time.Duration{"named": time.Hour, "old": time.Hour, "young": -time.Hour} {
		require.NoError(t, os.WriteFile(sidecars+name+".parquet", content, 0o600))
		require.NoError(t, os.Chtimes(sidecars+name+".parquet", time.Time{}, time.Now().Add(-age)))
	}
	lines := []string{`{"checkpointMetadata":{"version":2}}`, fmt.Sprintf(`{"sidecar":{"path":"named.parquet","sizeInBytes":%d,"modificationTime":1}}`, len(content))}
	require.NoError(t, os.WriteFile(s.table.log+"/00000000000000000002.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json", []byte(strings.Join(lines, "\n")+"\n"), 0o600))

	require.NoError(t, s.table.CleanLog(t.Context(), s))
	left, err := filepath.Glob(sidecars + "*")
	require.NoError(t, err)
	assert.Equal(t, []string{sidecars + "named.parquet", sidecars + "young.parquet"}, left)
}
