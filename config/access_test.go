package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAdminPasswordHasThreeSources(t *testing.T) {
	c, err := load(t, "--config", write(t, "admin-password: '0123'"))
	require.NoError(t, err)
	assert.Equal(t, Access{AdminUser: "admin", AdminPassword: "0123"}, c.Access)

	c, err = load(t, "--admin-user", "root", "--admin-password-file", write(t, " two words \r\n"))
	require.NoError(t, err)
	assert.Equal(t, Access{AdminUser: "root", AdminPassword: " two words "}, c.Access)

	t.Setenv("DELTAD_ADMIN_PASSWORD", "variable")
	c, err = load(t, "--config", write(t, "admin-password: file"))
	require.NoError(t, err)
	assert.Equal(t, "variable", c.Access.AdminPassword)
	_, err = load(t, "--admin-password-file", write(t, "x"))
	require.ErrorContains(t, err, "either it or admin-password")
}

func TestLimitsAreRead(t *testing.T) {
	t.Setenv("DELTAD_MAX_SPILL_SIZE", "2GB")
	c, err := load(t, "--login-timeout", "5s", "--max-spool-size", "1MiB",
		"--config", write(t, "max-connections: 7\nmax-statement-size: 4096\nmax-nesting-depth: 50"))
	require.NoError(t, err)
	assert.Equal(t, Limits{Connections: 7, LoginTimeout: 5 * time.Second, StatementSize: 4096, NestingDepth: 50, SpoolSize: 1 << 20, SpillSize: 2e9}, c.Limits)
}

func TestWrongAccessOrLimitNamesItself(t *testing.T) {
	for yaml, want := range map[string]string{
		"admin-user: root":                                "it needs DELTAD_ADMIN_PASSWORD",
		"admin-password: 0123":                            "invalid admin-password: use text",
		"admin-password-file: " + write(t, "\n"):          "the file is empty",
		"tls-required: true":                              "it needs tls-cert and tls-key",
		"tls-required: maybe":                             `invalid tls-required "maybe": use true or false`,
		"tls-cert: a":                                     "give both or neither",
		"{tls-cert: absent, tls-key: absent}":             "invalid tls-key: name a file",
		"tls-cert: &f " + write(t, "x") + "\ntls-key: *f": "use PEM files",
		"max-connections: 0":                              `invalid max-connections "0": use a number from 1 to 100000`,
		"max-connections: [1]":                            "invalid max-connections",
		"login-timeout: 5":                                "use a time from 100ms to 1h",
		"max-statement-size: 2GiB":                        "use a size from 1kB to 1GiB",
		"max-nesting-depth: 1001":                         "use a number from 10 to 1000",
		"max-spool-size: -1":                              "invalid max-spool-size",
		"max-spill-size: lots":                            "invalid max-spill-size",
	} {
		_, err := load(t, "--config", write(t, yaml))
		assert.ErrorContains(t, err, want, yaml)
	}
}

func TestErrorsRepeatNoSecret(t *testing.T) {
	for _, yaml := range []string{
		"hunter2", "admin-password: *hunter2", "admin-password: !!int hunter2", "admin-password: {hunter2}", "admin-password: [hunter2]",
		"admin-password: 'hunter2", "{admin-password:hunter2}", "admin-password-file: hunter2", "{tls-cert: x, tls-key: hunter2}",
		"stores: [{bucket: 's3://b', secret-access-key:hunter2}]", "stores: [{bucket: 's3://b', secret-access-key: [hunter2]}]",
		"warehouse: s3://key:hunter2/x@bucket/path", "scratch: s3://key:hunter2@bucket", "allow-location: ['az://c/p?sv=1&sig=hunter2']",
		"s3-endpoint: http://key:hunter2@127.0.0.1",
	} {
		_, err := load(t, "--config", write(t, yaml))
		require.Error(t, err, yaml)
		assert.NotContains(t, err.Error(), "hunter2", yaml)
	}
}
