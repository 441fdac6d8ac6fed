package integration

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// loginCode returns the SQLSTATE of a login, whose connection lasts to the end of the test.
func loginCode(t *testing.T, url string) string {
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	}
	return codeOf(err)
}

func dial(t *testing.T, address string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func send(t *testing.T, conn net.Conn, message pgproto3.FrontendMessage) {
	data, err := message.Encode(nil)
	require.NoError(t, err)
	_, err = conn.Write(data)
	require.NoError(t, err)
}

func lastWords(t *testing.T, conn net.Conn) string {
	data, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(data)
}

func TestConfiguredAdmin(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Options{Settings: "admin-password: first"})
	assert.Equal(t, "28P01", loginCode(t, p.URL()))
	assert.Empty(t, loginCode(t, p.URLAs("admin", "first")))
	restart := func(settings string) {
		p.Stop()
		p.Settings = settings
		p = harness.StartProcess(t, p.Options)
	}
	restart("admin-password: second")
	assert.Equal(t, "28P01", loginCode(t, p.URLAs("admin", "second")))

	restart("admin-user: rescue\nadmin-password: third")
	harness.Exec(t, p.ConnectAs(t, "rescue", "third"), "ALTER USER admin PASSWORD 'fourth'")
	conn := p.ConnectAs(t, "admin", "fourth")
	_, err := conn.Exec(t.Context(), "ALTER USER admin PASSWORD 'unclosed")
	require.Equal(t, "42601", codeOf(err))
	assert.NotContains(t, err.Error(), "unclosed")
}

func TestRequiredTLS(t *testing.T) {
	t.Parallel()
	certificate := harness.NewCertificate(t)
	p := harness.StartProcess(t, harness.Options{Settings: certificate.Settings() + "tls-required: true\nadmin-password: secret"})
	assert.Equal(t, "28000", loginCode(t, p.URLAs("admin", "secret")))
	url := func(password, binding string) string {
		return strings.Replace(p.URLAs("admin", password), "disable", "verify-full&sslrootcert="+certificate.CertFile+"&channel_binding="+binding, 1)
	}
	for _, binding := range []string{"disable", "require"} {
		assert.Empty(t, loginCode(t, url("secret", binding)))
		assert.Equal(t, "28P01", loginCode(t, url("wrong", binding)))
	}

	conn, err := pgx.Connect(t.Context(), url("secret", "require"))
	require.NoError(t, err)
	watcher, err := pgx.Connect(t.Context(), url("secret", "require"))
	require.NoError(t, err)
	for _, encrypted := range []bool{false, true} {
		code := make(chan string)
		go func() { code <- try(t, conn, "SELECT pg_sleep(600)") }()
		require.Eventually(t, func() bool {
			return len(harness.Rows(t, watcher, "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sleep%'")) == 1
		}, time.Minute, 10*time.Millisecond)
		canceler := dial(t, p.Address)
		if encrypted {
			send(t, canceler, &pgproto3.SSLRequest{})
			_, err := canceler.Read(make([]byte, 1))
			require.NoError(t, err)
			canceler = tls.Client(canceler, conn.Config().TLSConfig)
		}
		send(t, canceler, &pgproto3.CancelRequest{ProcessID: conn.PgConn().PID(), SecretKey: conn.PgConn().SecretKey()})
		assert.Equal(t, "57014", <-code)
	}
	// The watch for a disconnect interrupts a read of the encrypted stream, which must survive it.
	assert.Empty(t, try(t, conn, "SELECT pg_sleep(0.2)"))
	assert.Len(t, harness.Rows(t, conn, "SELECT '"+strings.Repeat("x", 1<<20)+"'")[0], 1<<20)
}

func TestConnectionLimit(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Options{Settings: "admin-password: secret\nmax-connections: 10"})
	admin := p.ConnectAs(t, "admin", "secret")
	harness.Exec(t, admin, "CREATE USER bi PASSWORD 'bi'")
	assert.Equal(t, "3D000", loginCode(t, strings.Replace(p.URLAs("bi", "bi"), "workspace", "absent", 1)))

	oldest := dial(t, p.Address)
	for range 64 {
		dial(t, p.Address)
	}
	assert.Contains(t, lastWords(t, oldest), "C53300")

	first := p.ConnectAs(t, "bi", "bi")
	for range 7 {
		p.ConnectAs(t, "bi", "bi")
	}
	assert.Equal(t, "53300", loginCode(t, p.URLAs("bi", "bi")))
	last := p.ConnectAs(t, "admin", "secret")
	assert.Equal(t, "53300", loginCode(t, p.URLAs("admin", "secret")))
	assert.Empty(t, try(t, admin, "SELECT 1"))
	require.NoError(t, first.Close(t.Context()))
	require.NoError(t, last.Close(t.Context()))
	require.Eventually(t, func() bool { return loginCode(t, p.URLAs("bi", "bi")) == "" }, time.Minute, 10*time.Millisecond)
}

func TestLoginTimeoutSetting(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Options{Settings: "admin-password: secret\nlogin-timeout: 1s"})
	silent, heard := dial(t, p.Address), ""
	for attempt := 0; heard == "" && attempt < 30; attempt++ { // a busy machine may take the whole second to read the first message
		slow := dial(t, p.Address)
		send(t, slow, &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "admin"}})
		data, _ := io.ReadAll(slow)
		heard = string(data)
	}
	assert.Contains(t, heard, "C57014")
	assert.Empty(t, lastWords(t, silent))
}

func TestStatementLimits(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Options{
		Settings: "max-statement-size: 10kB\nmax-nesting-depth: 20\nmax-spool-size: 1MB\nmax-spill-size: 2MB\nmemory-limit: 100MB",
	})
	conn := p.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (s TEXT)")
	assert.Equal(t, "54000", try(t, p.Connect(t), "SELECT 1 --"+strings.Repeat("x", 10_000)))
	const endless = " FROM generate_series(1, 1000000000000) g"
	for sql, want := range map[string]string{
		"SELECT " + strings.Repeat("(", 10) + "1" + strings.Repeat(")", 10):                        "",
		"SELECT " + strings.Repeat("(", 21) + "1" + strings.Repeat(")", 21):                        "54001",
		"DECLARE a CURSOR WITH HOLD FOR SELECT repeat('x', 1000) FROM generate_series(1, 900)":     "",
		"DECLARE b CURSOR WITH HOLD FOR SELECT repeat('x', 1000) FROM generate_series(1, 1100)":    "53400",
		"DECLARE c CURSOR WITH HOLD FOR SELECT ARRAY[repeat('x', 2000000)]":                        "53400",
		"DECLARE d SCROLL CURSOR WITH HOLD FOR SELECT g" + endless:                                 "53400",
		"INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 1100) RETURNING s":         "53400",
		"SELECT format_type(23, NULL), pg_get_viewdef(g::int)" + endless:                           "53400",
		"SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY md5(g::text)) n" + endless + ") s": "53400",
	} {
		assert.Equal(t, want, try(t, conn, sql), sql)
	}
	load := func(rows int) string {
		_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(strings.Repeat(strings.Repeat("x", 999)+"\n", rows)), "COPY t FROM STDIN")
		return codeOf(err)
	}
	assert.Equal(t, "53400", load(1100))
	assert.Empty(t, load(900))
	assert.Equal(t, []string{"900"}, harness.Rows(t, conn, "SELECT count(*) FROM t"))
}

// Each writer's commits are either acknowledged and there, or refused and absent: none is cut short.
func TestSignalLetsCommitsFinish(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Options{})
	harness.Exec(t, p.Connect(t), "CREATE TABLE t (writer INT, n INT)")
	acknowledged := make([]int, 8)
	var started, ended sync.WaitGroup
	for writer := range acknowledged {
		conn := p.Connect(t)
		started.Add(1)
		ended.Go(func() {
			announce := sync.OnceFunc(started.Done)
			defer announce()
			for try(t, conn, fmt.Sprintf("INSERT INTO t SELECT %d, g FROM generate_series(1, 1000) g", writer)) == "" {
				acknowledged[writer]++
				announce()
			}
		})
	}
	started.Wait()
	p.Stop()
	ended.Wait()
	conn := harness.Start(t, p.Options).Connect(t)
	for writer, commits := range acknowledged {
		assert.Positive(t, commits)
		assert.Equal(t, []string{fmt.Sprint(commits * 1000)}, harness.Rows(t, conn, fmt.Sprint("SELECT count(*) FROM t WHERE writer = ", writer)))
	}
}

func TestBoundedResultsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	const count = 130_000
	query := fmt.Sprintf("SELECT g, pg_get_viewdef(g) FROM generate_series(1, %d) g ORDER BY g DESC", count)
	harness.Exec(t, conn, "DECLARE c CURSOR WITH HOLD FOR "+query)
	for _, sql := range []string{query, "FETCH ALL FROM c"} {
		rows := harness.Rows(t, conn, sql)
		require.Len(t, rows, count)
		for i, row := range rows {
			if !strings.HasPrefix(row, fmt.Sprint(count-i, "|")) {
				t.Fatalf("row %d of %s is %s", i, sql, row)
			}
		}
	}
}
