package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zapcore"

	"deltad/objectstore"
)

func load(t *testing.T, args ...string) (Config, error) {
	flags := Flags()
	require.NoError(t, flags.Parse(args))
	return Load(flags)
}

func write(t *testing.T, yaml string) string {
	path := filepath.Join(t.TempDir(), "deltad.yaml")
	require.NoError(t, os.WriteFile(path, []byte(yaml), 0o600))
	return path
}

func TestDefaults(t *testing.T) {
	c, err := load(t)
	require.NoError(t, err)
	assert.Empty(t, c.AllowLocations)
	c.AllowLocations = nil
	assert.Equal(t, Config{CacheSize: 20 << 30, Listen: "127.0.0.1:5433", Warehouse: "./warehouse", Dialect: "postgres", LogLevel: zapcore.InfoLevel}, c)
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	t.Setenv("DELTAD_CONFIG", write(t, "listen: localhost:1\nwarehouse: file\ndialect: spark\nmemory-limit: 100000000\nallow-location: [/a, /b]\n"))
	c, err := load(t)
	require.NoError(t, err)
	assert.Equal(t, Config{CacheSize: 20 << 30, Listen: "localhost:1", Warehouse: "file", Dialect: "spark", MemoryLimit: 1e8, AllowLocations: []string{"/a", "/b"}}, c)

	t.Setenv("DELTAD_WAREHOUSE", "variable")
	t.Setenv("DELTAD_MEMORY_LIMIT", "1GiB")
	t.Setenv("DELTAD_ALLOW_LOCATION", "/c,/d")
	t.Setenv("DELTAD_SOMETHING_ELSE", "ignored")
	c, err = load(t, "--listen", "[::1]:0", "--memory-limit", "2GB", "--log-level", "debug")
	require.NoError(t, err)
	assert.Equal(t, Config{CacheSize: 20 << 30, Listen: "[::1]:0", Warehouse: "variable", Dialect: "spark", MemoryLimit: 2e9, AllowLocations: []string{"/c", "/d"},
		LogLevel: zapcore.DebugLevel}, c)

	c, err = load(t, "--allow-location", "/e,f", "--allow-location", "/g")
	require.NoError(t, err)
	assert.Equal(t, []string{"/e,f", "/g"}, c.AllowLocations)
}

func TestWrongSettingNamesItself(t *testing.T) {
	for arg, want := range map[string]string{
		"--listen=5433":                `invalid listen "5433": use HOST:PORT`,
		"--listen=localhost:70000":     "use HOST:PORT",
		"--warehouse=":                 "invalid warehouse",
		"--dialect=mysql":              `invalid dialect "mysql": use one of postgres, spark`,
		"--log-level=loud":             "use one of debug, info, warn, error",
		"--memory-limit=lots":          `invalid memory-limit "lots"`,
		"--memory-limit=2":             "at least 64MB",
		"--cache-size=0":               "invalid cache-size",
		"--scratch=s3://b/k":           "local folder",
		"--s3-endpoint=localhost:9000": "invalid s3-endpoint",
		"--s3-path-style=maybe":        "true or false",
		"--config=" + write(t, "stores: [{bucket: 's3://b/k'}]"):       "entry 1 of stores: bucket must be",
		"--config=" + write(t, "stores: [{bucket: 's3://b', key: x}]"): `unknown setting "key"`,
		"--config=absent.yaml":                         "absent.yaml",
		"--config=" + write(t, "warehose: x"):          `unknown setting "warehose": the settings are stores, admin-password,`,
		"--config=" + write(t, "listen: [a"):           "deltad.yaml",
		"--config=" + write(t, "dialect: [a, b]"):      "dialect",
		"--config=" + write(t, "allow-location: ['']"): "invalid allow-location",
	} {
		_, err := load(t, arg)
		assert.ErrorContains(t, err, want, arg)
	}
}

func TestFlagsAddToTheEntryForAllBuckets(t *testing.T) {
	file := write(t, "stores:\n- {bucket: 's3://', region: file, profile: p}\n- {bucket: 's3://open/', anonymous: true, path-style: false}\n")
	c, err := load(t, "--config", file, "--s3-region", "flag", "--azure-account", "acme")
	require.NoError(t, err)
	assert.Equal(t, []objectstore.Access{
		{Bucket: "s3://", Region: "flag", Profile: "p"}, {Bucket: "s3://open", Anonymous: true, PathStyle: new(false)}, {Bucket: "az://", Account: "acme"},
	}, c.Stores)
}
