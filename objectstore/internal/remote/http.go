package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// These make a dead store an error within seconds, and put no limit on a transfer that moves.
const (
	dialTimeout  = 2 * time.Second
	replyTimeout = 5 * time.Second
	stallTimeout = 30 * time.Second
)

// Client is the HTTP client of all buckets.
var Client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: transport{&http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return stallingConn{conn}, nil
		},
		TLSHandshakeTimeout: replyTimeout, ResponseHeaderTimeout: replyTimeout, DisableCompression: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: stallTimeout / 2, ExpectContinueTimeout: time.Second,
	}},
}

// stallingConn fails when nothing has moved in either direction for a while.
type stallingConn struct{ net.Conn }

func (c stallingConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // if the connection is closed, the read says so
	return c.Conn.Read(p)
}

func (c stallingConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

type doubtKey struct{}

// WatchWrite returns the context for a write of which MayHaveActed can be asked.
func WatchWrite(ctx context.Context) context.Context {
	return context.WithValue(ctx, doubtKey{}, new(atomic.Bool))
}

// MayHaveActed reports whether any attempt at a write may have had an effect. The last error alone cannot tell, since
// the SDKs retry.
func MayHaveActed(ctx context.Context) bool {
	doubt, ok := ctx.Value(doubtKey{}).(*atomic.Bool)
	return ok && doubt.Load()
}

type transport struct{ http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if doubt, ok := request.Context().Value(doubtKey{}).(*atomic.Bool); ok {
		dial, failed := errors.AsType[*net.OpError](err)
		neverSent := failed && dial.Op == "dial"
		refused := err == nil && response.StatusCode >= http.StatusMultipleChoices &&
			(response.StatusCode < http.StatusInternalServerError || response.StatusCode == http.StatusInsufficientStorage)
		if !neverSent && !refused {
			doubt.Store(true)
		}
	}
	return response, err
}
