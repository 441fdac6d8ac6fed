package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseRemote(t *testing.T) {
	for text, want := range map[string]Remote{
		"sc://spark":                     {address: "spark:15002", user: "deltad"},
		"sc://[::1]:443/;use_ssl=true":   {address: "[::1]:443", user: "deltad", tls: true},
		"sc://spark:1/;user_id=a;x-b=c;": {address: "spark:1", user: "a", headers: []string{"x-b", "c"}},
		"sc://spark/;token=a%3Bb==":      {address: "spark:15002", user: "deltad", tls: true, headers: []string{"authorization", "Bearer a;b=="}},
	} {
		got, err := ParseRemote(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{
		"secret", "http://secret", "sc://", "sc://me:secret@spark", "sc://spark/secret", "sc://spark:99999", "sc://spark;token=secret",
		"sc://spark/;secret", "sc://spark/;token=secret%", "sc://spark/;use_ssl=secret", "sc://spark/;session_id=secret",
	} {
		_, err := ParseRemote(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "secret")
	}
}
