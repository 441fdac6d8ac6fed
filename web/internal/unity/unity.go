// Package unity serves the part of Unity Catalog's REST API with which other engines find and read tables. It only
// translates: an exec.Directory decides what a user may see and do.
package unity

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"deltad/exec"
	"deltad/internal/sqlerr"
)

const (
	prefix = "/api/2.1/unity-catalog"
	// maxRequests is how many are worked on at once.
	maxRequests    = 16
	requestTimeout = 45 * time.Second
	maxBodySize    = 4 << 20
)

// API serves the requests.
type API struct {
	db        *exec.Database
	log       *zap.Logger
	turns     *semaphore.Weighted
	isPrivate func(*http.Request) bool
	origins   http.CrossOriginProtection
}

// New returns the API of a database. It takes tokens only in the requests that isPrivate accepts.
func New(db *exec.Database, log *zap.Logger, isPrivate func(*http.Request) bool) *API {
	return &API{db: db, log: log, isPrivate: isPrivate, turns: semaphore.NewWeighted(maxRequests)}
}

// Register adds its routes to a mux.
func (a *API) Register(mux *http.ServeMux) {
	for pattern, handler := range map[string]http.Handler{
		"GET /catalogs":                     route(a, listCatalogs),
		"GET /catalogs/{name}":              route(a, getCatalog),
		"GET /schemas":                      route(a, listSchemas),
		"GET /schemas/{name}":               route(a, getSchema),
		"GET /tables":                       route(a, listTables),
		"GET /tables/{name}":                route(a, getTable),
		"POST /tables":                      route(a, createTable),
		"DELETE /tables/{name}":             route(a, deleteTable),
		"POST /temporary-table-credentials": route(a, lendCredentials),
	} {
		mux.Handle(strings.Replace(pattern, " ", " "+prefix, 1), handler)
	}
	mux.Handle(prefix+"/", route(a, func(_ context.Context, _ *exec.Directory, r *http.Request) (struct{}, error) {
		return struct{}{}, sqlerr.Unsupported("%s %s", r.Method, r.URL.Path).
			WithHint("The API lists and gets catalogs, schemas and tables, registers and drops external tables, and lends credentials to read. Use SQL for the rest.")
	}))
}

// Close waits for the requests that are being worked on, and lets no other begin.
func (a *API) Close() { _ = a.turns.Acquire(context.Background(), maxRequests) }

func route[T any](a *API, answer func(context.Context, *exec.Directory, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		r.Body = http.MaxBytesReader(w, r.Body, maxBodySize)
		var body T
		if err := a.inSession(ctx, r, func(d *exec.Directory) (err error) {
			body, err = answer(ctx, d, r)
			return err
		}); err != nil {
			a.refuse(w, r, err)
			return
		}
		send(w, http.StatusOK, body)
	}
}

func (a *API) inSession(ctx context.Context, r *http.Request, work func(*exec.Directory) error) error {
	// Without users no token stands between a web page and the API.
	switch {
	case a.origins.Check(r) != nil:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "requests from the pages of other sites are refused")
	case !a.isPrivate(r):
		return sqlerr.New(sqlerr.InsufficientPrivilege, "tokens and credentials would cross the network in the clear").
			WithHint("Start the server with tls-cert and tls-key, or reach it through a tunnel or an HTTPS proxy.")
	case a.turns.Acquire(ctx, 1) != nil:
		return sqlerr.New(sqlerr.TooManyConnections, "the API is busy")
	}
	defer a.turns.Release(1)
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "bearer") {
		token = ""
	}
	d, err := a.db.OpenDirectory(ctx, strings.TrimSpace(token), r.RemoteAddr)
	if err != nil {
		if sqlerr.Is(err, sqlerr.InvalidPassword) {
			return err
		}
		a.log.Warn("cannot check a token", zap.Error(err))
		return sqlerr.New(sqlerr.IOError, "the warehouse cannot be read")
	}
	defer d.Close(context.WithoutCancel(ctx))
	return work(d)
}

func send[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have left
}
