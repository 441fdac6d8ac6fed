package server

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	wiretypes "github.com/jeroenrinzema/psql-wire/pkg/types"
	"go.uber.org/zap"
)

// acceptor outlasts errors such as running out of file descriptors, any of which would end the library's loop.
type acceptor struct {
	net.Listener
	server *server
}

func (a *acceptor) Accept() (net.Conn, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		accepted, err := a.Listener.Accept()
		if err == nil {
			return a.server.newSocket(accepted), nil
		}
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		a.server.Logger.Warn("could not accept a connection", zap.Error(err))
		time.Sleep(pause)
	}
}

// socket is a client's network connection.
type socket struct {
	net.Conn
	negotiated bool
	header     []byte // the start of the first message, read while negotiating and not yet passed on
	// loggedIn lifts the limits that hold during login.
	loggedIn func()
	// onClose runs when the library is done with the connection, however far the login got.
	onClose func()
}

func (s *server) newSocket(accepted net.Conn) *socket {
	ctx, cancel := context.WithTimeout(s.stopping, s.LoginTimeout)
	stop := context.AfterFunc(ctx, func() { _ = accepted.Close() })
	return &socket{Conn: accepted, onClose: func() {}, loggedIn: func() {
		stop()
		cancel()
	}}
}

func (s *socket) Read(p []byte) (int, error) {
	if !s.negotiated {
		s.negotiated = true
		if err := s.declineEncryption(); err != nil {
			return 0, err
		}
	}
	if len(s.header) > 0 {
		n := copy(p, s.header)
		s.header = s.header[n:]
		return n, nil
	}
	return s.Conn.Read(p)
}

// declineEncryption answers requests for TLS and GSSAPI here, because the library drops a cancel request that follows
// its own refusal.
func (s *socket) declineEncryption() error {
	header := make([]byte, 8)
	for range 3 { // one request of each kind, then the real message
		if _, err := io.ReadFull(s.Conn, header); err != nil {
			return err
		}
		if code := wiretypes.Version(binary.BigEndian.Uint32(header[4:])); code != wiretypes.VersionSSLRequest && code != wiretypes.VersionGSSENC {
			s.header = header
			return nil
		}
		if _, err := s.Write([]byte{'N'}); err != nil {
			return err
		}
	}
	return errors.New("too many requests for encryption")
}

func (s *socket) Close() error {
	s.loggedIn()
	onClose := s.onClose
	s.onClose = func() {}
	onClose()
	return s.Conn.Close()
}

// linger lets the client read a last error: closing with unread input resets the connection, which can discard it.
func (s *socket) linger() {
	if tcp, ok := s.Conn.(*net.TCPConn); ok && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(200*time.Millisecond)) == nil {
		_, _ = io.Copy(io.Discard, tcp)
	}
}
