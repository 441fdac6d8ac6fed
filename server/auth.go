package server

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"deltad/internal/password"
	"deltad/internal/session"
	"deltad/internal/sqlerr"
)

const (
	mechanism   = "SCRAM-SHA-256"
	msgPassword = 'p'
	// maxAnswerSize bounds a message from a client that has not logged in.
	maxAnswerSize = 4096
)

// guarded is a Database that has users.
type guarded interface {
	Credentials(ctx context.Context, user string) (session.Credentials, error)
}

// authenticate has the client prove that it knows the user's password, unless the database trusts every login.
func (c *conn) authenticate(user string) error {
	db, ok := c.server.db.(guarded)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.server.stopping, c.server.LoginTimeout)
	defer cancel()
	credentials, err := db.Credentials(ctx, user)
	if err != nil || credentials.Trusted {
		return err
	}
	stored, _ := password.Parse(credentials.Verifier) // one that is damaged matches no password
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return stored, nil })
	if err != nil {
		return err
	}
	conversation := verifier.NewConversation()

	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}}, &first); err != nil {
		return err
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil || first.AuthMechanism != mechanism {
		return errMalformedAnswer()
	}
	var proof pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &proof); err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() {
		return session.WrongPassword(user)
	}
	c.proven = true
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

func errMalformedAnswer() error {
	return sqlerr.New(sqlerr.ProtocolViolation, "malformed SCRAM message")
}

// ask sends a step of the exchange and reads the answer. The socket closes itself when the time to log in is over.
func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return err
	}
	var header [headerSize]byte
	if _, err := io.ReadFull(c.in.reader, header[:]); err != nil {
		return errConnectionLost()
	}
	length := binary.BigEndian.Uint32(header[1:])
	if header[0] != msgPassword || length < headerSize || length > maxAnswerSize {
		return errMalformedAnswer()
	}
	body := make([]byte, length-(headerSize-1))
	if _, err := io.ReadFull(c.in.reader, body); err != nil {
		return errConnectionLost()
	}
	if answer.Decode(body) != nil {
		return errMalformedAnswer()
	}
	return nil
}
