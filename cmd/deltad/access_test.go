package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"deltad/config"
	"deltad/exec"
)

// Nothing listens here: admit only decides.
func TestOnlyLoopbackWithoutUsers(t *testing.T) {
	db, err := exec.Open(t.Context(), exec.Options{Warehouse: t.TempDir()})
	require.NoError(t, err)
	defer func() { assert.NoError(t, db.Close(t.Context())) }()
	core, warnings := observer.New(zap.WarnLevel)
	try := func(address string, access config.Access) error {
		return admit(t.Context(), db, config.Config{Listen: address, Access: access}, zap.New(core))
	}
	tryConsole := func(address string) error {
		return admit(t.Context(), db, config.Config{Listen: "localhost:1", Monitoring: config.Monitoring{HTTP: address}}, zap.New(core))
	}
	for _, address := range []string{"127.0.0.1:1", "[::1]:1", "localhost:1"} {
		require.NoError(t, try(address, config.Access{}))
		require.NoError(t, tryConsole(address))
	}
	for _, address := range []string{":1", "0.0.0.0:1", "[::]:1", "localhost.example:1"} {
		require.ErrorContains(t, try(address, config.Access{}), "only a loopback address", address)
		require.ErrorContains(t, tryConsole(address), "invalid http", address)
	}
	require.ErrorContains(t, try(":1", config.Access{AdminUser: "public", AdminPassword: "x"}), "cannot create admin-user")
	assert.Zero(t, warnings.Len())

	require.NoError(t, try(":1", config.Access{AdminUser: "admin", AdminPassword: "x"}))
	require.NoError(t, try(":1", config.Access{}))
	require.NoError(t, tryConsole(":1"))
	assert.Equal(t, 3, warnings.FilterMessageSnippet("without TLS").Len())
}
