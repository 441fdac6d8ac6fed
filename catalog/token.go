package catalog

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

// KindToken is the Error.Object of an error about a token.
const KindToken Kind = "token"

// maxTokens bounds what one user can add to the catalog.
const maxTokens = 100

// Token lets its bearer act as a role over HTTP.
type Token struct {
	Name string `json:"name"`
	// Hash is SHA-256 of the secret, which is random and too long to guess.
	Hash    string    `json:"hash"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// NewSecret returns the secret of a new token, and its hash.
func NewSecret() (secret, hash string) {
	secret = "deltad_" + rand.Text() + rand.Text()
	return secret, hashOf(secret)
}

func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Bearer returns the role that a secret lets in just now, or nil.
func (s *State) Bearer(secret string) *Role {
	hash, now := hashOf(secret), time.Now()
	for _, role := range s.roles {
		if role.IsEnabled() && slices.ContainsFunc(role.Tokens, func(t Token) bool { return t.Hash == hash && now.Before(t.Expires) }) {
			return role
		}
	}
	return nil
}

// SetToken gives a role a token, and forgets those that had expired by then. Without a Hash it removes the one of that name.
type SetToken struct {
	Role   string `json:"role"`
	RoleID string `json:"roleID,omitempty"`
	Token  Token  `json:"token"`
}

func (c SetToken) stored() storedChange { return storedChange{SetToken: &c} }

func (c SetToken) apply(s *State) error {
	if !s.HasRole(c.Role, c.RoleID) {
		return newError(ErrNotFound, KindRole, "role %q does not exist", c.Role)
	}
	role := *s.roles[c.Role]
	role.Tokens = slices.DeleteFunc(slices.Clone(role.Tokens), func(t Token) bool { return t.Expires.Before(c.Token.Created) })
	switch i := slices.IndexFunc(role.Tokens, func(t Token) bool { return t.Name == c.Token.Name }); {
	case c.Token.Hash == "" && i < 0:
		return newError(ErrNotFound, KindToken, "token %q of user %q does not exist", c.Token.Name, c.Role)
	case c.Token.Hash == "":
		role.Tokens = slices.Delete(role.Tokens, i, i+1)
	case i >= 0:
		return newError(ErrExists, KindToken, "token %q of user %q already exists", c.Token.Name, c.Role)
	case len(role.Tokens) >= maxTokens:
		return newError(ErrInvalid, KindToken, "user %q has %d tokens, which is the limit: drop one first", c.Role, maxTokens)
	default:
		role.Tokens = append(role.Tokens, c.Token)
	}
	return s.putRole(c.Role, &role)
}
