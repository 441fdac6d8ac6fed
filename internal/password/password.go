// Package password makes and reads SCRAM-SHA-256 verifiers, in the form that PostgreSQL stores.
package password

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

// These are PostgreSQL's defaults.
const iterations, saltSize = 4096, 16

// maxIterations keeps a verifier that a client made from stalling those who must compute it again.
const maxIterations = 1_000_000

var form = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)

// Verifier returns what to store for a password. Clients such as psql send a verifier in its place, which is kept.
func Verifier(password string) string {
	if _, ok := Parse(password); ok {
		return password
	}
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // it never fails
	return format(derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations}))
}

// Decoy returns a verifier that no password matches. Like a real one it is always the same for a user, and without
// the secret it cannot be told from one.
func Decoy(secret, user string) string {
	salt, key := sha256.Sum256([]byte(secret+"\x00"+user)), make([]byte, sha256.Size)
	return format(scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(salt[:saltSize]), Iters: iterations}, StoredKey: key, ServerKey: key})
}

func format(c scram.StoredCredentials) string {
	text := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", c.Iters, text([]byte(c.Salt)), text(c.StoredKey), text(c.ServerKey))
}

// Parse reads a verifier.
func Parse(verifier string) (c scram.StoredCredentials, ok bool) {
	parts := form.FindStringSubmatch(verifier)
	if parts == nil {
		return c, false
	}
	var decoded [3][]byte
	for i := range decoded {
		var err error
		if decoded[i], err = base64.StdEncoding.DecodeString(parts[i+2]); err != nil {
			return c, false
		}
	}
	c.Iters, _ = strconv.Atoi(parts[1])
	c.Salt, c.StoredKey, c.ServerKey = string(decoded[0]), decoded[1], decoded[2]
	return c, c.Iters > 0 && c.Iters <= maxIterations && len(c.StoredKey) == sha256.Size && len(c.ServerKey) == sha256.Size
}

// Matches reports whether a password is the one of a verifier.
func Matches(verifier, password string) bool {
	c, ok := Parse(verifier)
	return ok && subtle.ConstantTimeCompare(derive(password, c.KeyFactors).StoredKey, c.StoredKey) == 1
}

// derive normalises a password if SASLprep allows it, and otherwise takes it as it is, as PostgreSQL and its clients do.
func derive(password string, factors scram.KeyFactors) scram.StoredCredentials {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		client, _ = scram.SHA256.NewClientUnprepped("", password, "") // it checks nothing
	}
	c, _ := client.GetStoredCredentialsWithError(factors) // it fails only for a key of an absurd length
	return c
}
