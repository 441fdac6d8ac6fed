// Package web serves a database's probes, its metrics, the console and Unity Catalog's API over HTTP.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/singleflight"

	"deltad/config"
	"deltad/exec"
	"deltad/web/internal/console"
	"deltad/web/internal/unity"
)

const (
	maxConnections = 256
	maxHeaderSize  = 32 << 10
	readTimeout    = 10 * time.Second
	idleTimeout    = time.Minute
	// writeTimeout leaves a page that used all its time enough to be sent.
	writeTimeout = console.PageTimeout + 15*time.Second
	probeTimeout = 5 * time.Second
	closeGrace   = time.Second
)

const policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options configure a Server.
type Options struct {
	Address string
	// TLS, if set, makes it serve HTTPS only.
	TLS     *tls.Config
	Version string
	Logger  *zap.Logger
}

// Server is a running HTTP server.
type Server struct {
	db       *exec.Database
	log      *zap.Logger
	url      string
	http     *http.Server
	console  *console.Console
	unity    *unity.API
	stopping <-chan struct{}
	probes   singleflight.Group
	// guarded is set once the warehouse is known to have users, which it then has for good.
	guarded atomic.Bool
}

// Start listens and serves until Close. Once ctx ends, it only says that it is no longer ready.
// A warehouse without users trusts every request, so the caller must then give a loopback address.
func Start(ctx context.Context, db *exec.Database, options Options) (*Server, error) {
	s := &Server{db: db, log: options.Logger, stopping: ctx.Done(), console: console.New(db, options.Version, options.Logger, isPrivate)}
	s.unity = unity.New(db, options.Logger, isPrivate)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("%w (choose another address with --http)", err)
	}
	listener, s.url = netutil.LimitListener(listener, maxConnections), "http://"+listener.Addr().String()
	if options.TLS != nil {
		secure := options.TLS.Clone()
		secure.NextProtos = []string{"http/1.1"}
		listener, s.url = tls.NewListener(listener, secure), "https://"+listener.Addr().String()
	}
	chatter, _ := zap.NewStdLogAt(s.log, zap.DebugLevel) // it fails only for an unknown level
	s.http = &http.Server{
		Handler: s.guard(s.routes(options.Version)), ErrorLog: chatter, MaxHeaderBytes: maxHeaderSize,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("the HTTP server stopped", zap.Error(err))
		}
	}()
	return s, nil
}

// URL returns where it serves, without a slash at the end.
func (s *Server) URL() string { return s.url }

// Close stops serving, and returns once its sessions have ended.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // which cancels the requests that are left
	}
	s.console.Close()
	s.unity.Close()
}

func (s *Server) routes(version string) http.Handler {
	process := prometheus.NewRegistry()
	prometheus.WrapRegistererWithPrefix("deltad_", process).MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "build_info", Help: "The version, as a label.", ConstLabels: prometheus.Labels{"version": version}},
			func() float64 { return 1 }))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{s.db.Metrics(), process}, promhttp.HandlerOpts{}))
	s.console.Register(mux)
	s.unity.Register(mux)
	return mux
}

// ready needs no login, so requests share one check, and only the log has the cause of a failure.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	select {
	case <-s.stopping:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
		return
	default:
	}
	_, err, _ := s.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), probeTimeout)
		defer cancel()
		err := s.db.Ready(ctx)
		if err != nil {
			s.log.Warn("not ready", zap.Error(err))
		}
		return nil, err
	})
	if err != nil {
		http.Error(w, "the warehouse cannot be used", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

func (s *Server) hasUsers(ctx context.Context) (bool, error) {
	if s.guarded.Load() {
		return true, nil
	}
	guarded, err := s.db.HasUsers(ctx)
	if guarded {
		s.guarded.Store(true)
	}
	return guarded, err
}

func namesLoopback(r *http.Request) bool {
	return config.IsLoopback(r.Host) || config.IsLoopback(r.Host+":80")
}

// isPrivate reports whether a password or token in a request is safe from the network. The headers speak for tunnels, containers
// and proxies; a client that forges them gives away only its own password.
func isPrivate(r *http.Request) bool {
	return r.TLS != nil || config.IsLoopback(r.RemoteAddr) || namesLoopback(r) || strings.EqualFold(r.Header.Get("X-Forwarded-Proto"), "https")
}

// guard keeps a web page from reading a server without users by pointing a name of its own at loopback.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		if !namesLoopback(r) {
			if guarded, _ := s.hasUsers(r.Context()); !guarded {
				http.Error(w, "the warehouse has no users, so the host must be 127.0.0.1, [::1] or localhost", http.StatusForbidden)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
