//go:build upgrade

// Package upgrade has each released binary in DELTAD_TEST_RELEASES write warehouses, and serves them with this checkout.
package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
	"deltad/test/slt"
)

const admin, adminPassword = "boss", "the admin's secret"

func eachRelease(t *testing.T, test func(t *testing.T, binary string)) {
	binaries := strings.Fields(os.Getenv("DELTAD_TEST_RELEASES"))
	require.NotEmpty(t, binaries, "run make test-upgrade")
	for _, binary := range binaries {
		t.Run(filepath.Base(binary), func(t *testing.T) { test(t, binary) })
	}
}

func TestAWarehouseWithoutUsers(t *testing.T) {
	eachRelease(t, func(t *testing.T, binary string) {
		options := write(t, binary, false)
		assert.Equal(t, []string{`{"format":1`}, distinct(t, options.Warehouse+"/_deltad/catalog/checkpoints/*", `^{"format":\d+`))
		check(t, options, false)
	})
}

func TestAWarehouseWithUsers(t *testing.T) {
	eachRelease(t, func(t *testing.T, binary string) {
		options := write(t, binary, true)
		assert.Subset(t, distinct(t, options.Warehouse+"/_deltad/catalog/*.json", `^{"format":\d+`), []string{`{"format":1`, `{"format":2`})
		check(t, options, true)
	})
}

func TestAWarehouseThatHasMoved(t *testing.T) {
	eachRelease(t, func(t *testing.T, binary string) {
		options, home := write(t, binary, false), t.TempDir()+"/new"
		require.NoError(t, os.Rename(options.Warehouse, home))
		options.Warehouse = home
		check(t, options, false)
	})
}

func TestAMigrationOfOldTables(t *testing.T) {
	eachRelease(t, func(t *testing.T, binary string) {
		s := harness.Start(t, write(t, binary, false))
		runScript(t, s, "migrate", s.URL())
	})
}

func TestABackup(t *testing.T) {
	eachRelease(t, func(t *testing.T, binary string) {
		options, backup := write(t, binary, true), t.TempDir()
		output, err := exec.CommandContext(t.Context(), binary, "backup", backup, "--warehouse", options.Warehouse).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.NoError(t, os.RemoveAll(options.Warehouse))
		options.Warehouse = backup
		s := harness.Start(t, options)
		runScript(t, s, "read", s.URLAs(admin, adminPassword))
		checkUsers(t, s)
	})
}

// write returns a warehouse whose server was killed, with leases held and a transaction decided but half applied.
func write(t *testing.T, binary string, users bool) harness.Options {
	p := harness.StartProcess(t, harness.Options{Binary: binary, Released: true})
	require.NoError(t, os.Mkdir(p.External+"/in", 0o750))
	require.NoError(t, os.WriteFile(p.External+"/in/first.csv", []byte("n\n1\n2\n"), 0o600))
	runScript(t, &p.Server, "write", p.URL())
	if users {
		harness.Exec(t, p.Connect(t), fmt.Sprintf("CREATE USER %s SUPERUSER PASSWORD $$%s$$", admin, adminPassword))
		runScript(t, &p.Server, "write_users", p.URLAs(admin, adminPassword))
	}
	conn := p.ConnectAs(t, admin, adminPassword)
	for i := range 120 { // past a checkpoint of the catalog
		harness.Exec(t, conn, fmt.Sprintf("COMMENT ON SCHEMA sales IS 'comment %d'", i))
	}
	harness.Exec(t, conn, "UPDATE debit SET n = n - 30; UPDATE credit SET n = n + 30")
	last := lastCommit(t, conn, "credit")
	p.Kill()
	require.NoError(t, os.Remove(last))
	require.NoError(t, os.WriteFile(p.External+"/in/second.csv", []byte("n\n3\n"), 0o600))
	assert.Equal(t, []string{`{"format":1`}, distinct(t, p.Warehouse+"/tables/*/_deltad/lease.json", `^{"format":\d+`))
	return p.Options
}

func lastCommit(t *testing.T, conn *pgx.Conn, table string) string {
	commits, err := filepath.Glob(harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL "+table+")")[0] + "/_delta_log/*.json")
	require.NoError(t, err)
	return slices.Max(commits)
}

func check(t *testing.T, options harness.Options, users bool) {
	before := protocols(t, options)
	s := harness.Start(t, options)
	runScript(t, s, "read", s.URLAs(admin, adminPassword))
	if users {
		checkUsers(t, s)
	}
	runScript(t, s, "change", s.URLAs(admin, adminPassword))
	s.Stop()
	assert.Equal(t, before, protocols(t, options))
}

func checkUsers(t *testing.T, s *harness.Server) {
	runScript(t, s, "ann", s.URLAs("ann", "her secret"))
	runScript(t, s, "bob", s.URLAs("bob", "his secret"))
	_, err := pgx.Connect(t.Context(), s.URLAs("ann", "his secret"))
	assert.ErrorContains(t, err, "28P01")
}

func runScript(t *testing.T, s *harness.Server, name, url string) {
	t.Helper()
	slt.Run(t, "testdata/"+name+".slt", url, s.External, slt.Simple)
}

// protocols returns the protocol actions in the log of each table.
func protocols(t *testing.T, options harness.Options) map[string][]string {
	tables, err := filepath.Glob(options.Warehouse + "/tables/*")
	require.NoError(t, err)
	found := map[string][]string{}
	for _, table := range append(tables, options.External+"/outside") {
		found[table] = distinct(t, table+"/_delta_log/*.json", `{"protocol":.*`)
		require.NotEmpty(t, found[table], table)
	}
	return found
}

// distinct returns what a pattern matches in the files of a glob.
func distinct(t *testing.T, glob, pattern string) (matches []string) {
	files, err := filepath.Glob(glob)
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		matches = append(matches, regexp.MustCompile(pattern).FindAllString(string(data), -1)...)
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}
