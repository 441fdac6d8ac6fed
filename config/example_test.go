package config

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheShippedFileLoadsAndNamesEverySetting(t *testing.T) {
	const shipped = "../deploy/deltad.yaml"
	loadFrom := func(path string) Config {
		flags := Flags()
		require.NoError(t, flags.Set(fileFlag, path))
		c, err := Load(flags)
		require.NoError(t, err)
		return c
	}
	assert.Empty(t, loadFrom(shipped).Access.AdminPassword)

	text, err := os.ReadFile(shipped)
	require.NoError(t, err)
	var named []string
	for _, match := range regexp.MustCompile(`(?m)^#?([a-z0-9-]+):`).FindAllSubmatch(text, -1) {
		named = append(named, string(match[1]))
	}
	settings := []string{storesKey, passwordKey}
	Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != fileFlag {
			settings = append(settings, flag.Name)
		}
	})
	assert.ElementsMatch(t, settings, named)

	// The values in comments are valid too, but for those that need files.
	text = regexp.MustCompile(`(?m)^#(admin-user|.*: /etc/).*`).ReplaceAll(text, nil)
	text = regexp.MustCompile(`(?m)^#([a-z0-9-]+:)`).ReplaceAll(text, []byte("$1"))
	path := filepath.Join(t.TempDir(), "all.yaml")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	assert.Len(t, loadFrom(path).AllowLocations, 2)
}
