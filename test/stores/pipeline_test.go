//go:build stores

package stores

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

// pipeline is the part of TestChaos in which files land, and the clients of both servers refresh the same three tables.
type pipeline struct {
	folder            string
	landed, refreshes atomic.Int64
}

const linesInFile = 3

var stages = []string{"landed", "cleaned", "summed"}

func (c *chaos) startPipeline(ctx context.Context, writers *sync.WaitGroup) *pipeline {
	server := c.servers[0].Load()
	p := &pipeline{folder: filepath.Join(server.External, "landing")}
	assert.NoError(c.t, os.MkdirAll(p.folder, 0o700))
	assert.NoError(c.t, p.land())
	harness.Exec(c.t, server.Connect(c.t),
		"CREATE STREAMING TABLE landed AS SELECT * FROM STREAM read_files('"+p.folder+"', format => 'json')",
		"CREATE STREAMING TABLE cleaned (CONSTRAINT later EXPECT (line > 0) ON VIOLATION DROP ROW) AS SELECT file, line FROM STREAM(landed)",
		"CREATE MATERIALIZED VIEW summed AS SELECT line, count(*) AS n, sum(file) AS total FROM cleaned GROUP BY line")
	for client := range 2 {
		writers.Go(func() {
			c.repeat(ctx, client, func(conn *pgconn.PgConn, n int) {
				if client == 0 {
					assert.NoError(c.t, p.land())
				}
				_, err := conn.Exec(c.t.Context(), "REFRESH TABLE "+stages[n%len(stages)]).ReadAll()
				if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
					assert.Contains(c.t, []string{"40001", "40P01"}, refusal.Code, "%v", err)
				} else if err == nil {
					p.refreshes.Add(1)
				}
				c.rest(ctx, 30*time.Millisecond)
			})
		})
	}
	return p
}

func (p *pipeline) land() error {
	n, text := p.landed.Add(1), ""
	for line := range linesInFile {
		text += fmt.Sprintf(`{"file": %d, "line": %d}`+"\n", n, line)
	}
	hidden := filepath.Join(p.folder, ".next")
	return errors.Join(os.WriteFile(hidden, []byte(text), 0o600), os.Rename(hidden, filepath.Join(p.folder, fmt.Sprint(n, ".json"))))
}

func (c *chaos) verifyPipeline(p *pipeline) {
	conn, n := c.servers[1].Load().Connect(c.t), p.landed.Load()
	for _, stage := range stages {
		harness.Exec(c.t, conn, "REFRESH TABLE "+stage)
	}
	c.t.Logf("%d files landed during %d refreshes", n, p.refreshes.Load())
	assert.Greater(c.t, p.refreshes.Load(), int64(len(stages)))
	assert.Equal(c.t, []string{fmt.Sprintf("%d|%[1]d", n*linesInFile)}, harness.Rows(c.t, conn, "SELECT count(*), count(DISTINCT (file, line)) FROM landed"))
	assert.Equal(c.t, []string{fmt.Sprintf("1|%d|%d", n, n*(n+1)/2), fmt.Sprintf("2|%d|%d", n, n*(n+1)/2)}, harness.Rows(c.t, conn, "TABLE summed ORDER BY line"))
}
