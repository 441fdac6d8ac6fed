package routine

import (
	"crypto/hmac"
	"crypto/md5" //nolint:gosec // users ask for it by name
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // users ask for it by name
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"strings"

	"github.com/google/uuid"

	"deltad/internal/sqlerr"
)

var digests = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// Digest takes an algorithm and bytes. With a key after them it is their HMAC.
func Digest(args []string) (string, bool, error) {
	start := digests[strings.ToLower(args[0])]
	if start == nil {
		return "", false, invalid(`Cannot use "%s": No such hash algorithm`, args[0])
	}
	h := start()
	if len(args) > 2 {
		key, _ := hex.DecodeString(args[2]) // the engine wrote it
		h = hmac.New(start, key)
	}
	data, err := hex.DecodeString(args[1])
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil)), true, err
}

// RandomBytes is gen_random_bytes.
func RandomBytes(args []string) (string, bool, error) {
	const most, externalRoutineFailed = 1024, "39000"
	n := whole(args[0])
	if n < 1 || n > most {
		return "", false, sqlerr.New(externalRoutineFailed, "Length not in range")
	}
	b := make([]byte, n)
	_, err := rand.Read(b)
	return hex.EncodeToString(b), true, err
}

// TimeUUID is a UUID of version 1. Its node is a random multicast address, which tells nothing about the server.
func TimeUUID([]string) (string, bool, error) {
	const nodeAt = 10
	id, err := uuid.NewUUID()
	if err == nil {
		_, err = rand.Read(id[nodeAt:])
	}
	id[nodeAt] |= 1
	return id.String(), true, err
}

// NamedUUID takes the version, 3 or 5, a namespace and a name.
func NamedUUID(args []string) (string, bool, error) {
	space, err := uuid.Parse(args[1])
	if args[0] == "3" {
		return uuid.NewMD5(space, []byte(args[2])).String(), true, err
	}
	return uuid.NewSHA1(space, []byte(args[2])).String(), true, err
}
