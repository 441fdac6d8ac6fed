// Package console renders read-only pages about tables. It learns everything by running SQL in an ordinary session of
// the user, so it has no check of rights of its own.
package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"deltad/exec"
	"deltad/internal/codec"
	"deltad/internal/sqlerr"
)

// PageTimeout bounds the making of a page.
const PageTimeout = 45 * time.Second

// maxPages is how many pages are made at once.
const maxPages = 8

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"size": size, "number": number, "count": count}).ParseFS(assets, "assets/*.html"))

// Console serves the pages.
type Console struct {
	db        *exec.Database
	version   string
	log       *zap.Logger
	turns     *semaphore.Weighted
	isPrivate func(*http.Request) bool
}

// New returns the console of a database. It takes passwords only in the requests that isPrivate accepts.
func New(db *exec.Database, version string, log *zap.Logger, isPrivate func(*http.Request) bool) *Console {
	return &Console{db: db, version: version, log: log, isPrivate: isPrivate, turns: semaphore.NewWeighted(maxPages)}
}

// Register adds its pages to a mux.
func (c *Console) Register(mux *http.ServeMux) {
	mux.Handle("GET /{$}", c.handler(listPage))
	mux.Handle("GET /table", c.handler(tablePage))
	for _, name := range []string{"console.css", "icon.svg"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/"+name) })
	}
}

// Close waits for the pages that are being made, and lets no other begin.
func (c *Console) Close() { _ = c.turns.Acquire(context.Background(), maxPages) }

// page is what the templates get. One of List, Table and Problem is set.
type page struct {
	Title, User, Version string
	List                 *list
	Table                *table
	Problem              string
	// AskCatalog offers a way on to a user who may not use the catalog that was tried.
	AskCatalog bool
	Warnings   []string
}

type builder func(ctx context.Context, q *querier, args url.Values, p *page) error

func (c *Console) handler(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), PageTimeout)
		defer cancel()
		p, status := &page{Version: c.version}, http.StatusOK
		if err := c.fill(ctx, r, build, p); err != nil {
			status = statusOf(err)
			p.Title, p.Problem, p.List, p.Table = http.StatusText(status), explain(err), nil, nil
		}
		var body bytes.Buffer
		if err := templates.ExecuteTemplate(&body, "page.html", p); err != nil {
			c.log.Error("cannot render a page", zap.Error(err))
			http.Error(w, "the page cannot be rendered", http.StatusInternalServerError)
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="deltad", charset="UTF-8"`)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = body.WriteTo(w) // the browser may have left
	}
}

func (c *Console) fill(ctx context.Context, r *http.Request, build builder, p *page) error {
	login, err := c.authenticate(ctx, r)
	if err != nil {
		return err
	}
	if c.turns.Acquire(ctx, 1) != nil {
		return errBusy()
	}
	defer c.turns.Release(1)
	if login.Proof != "" {
		p.User = login.User
	}
	args := r.URL.Query()
	for name := range args {
		if err := codec.CheckText(args.Get(name)); err != nil {
			return err
		}
	}
	login.Database, login.Address, login.PID = args.Get("catalog"), r.RemoteAddr, c.db.NewWebPID()
	q, err := connect(ctx, c.db, login)
	if err != nil {
		p.AskCatalog = sqlerr.Is(err, sqlerr.InsufficientPrivilege) || sqlerr.Is(err, sqlerr.InvalidCatalogName)
		return err
	}
	defer q.session.Close(context.WithoutCancel(ctx))
	err = build(ctx, q, args, p)
	p.Warnings = q.warnings
	return err
}

func errBusy() error { return sqlerr.New(sqlerr.QueryCanceled, "the console is busy") }

var statuses = map[sqlerr.Code]int{
	sqlerr.InvalidPassword: http.StatusUnauthorized, sqlerr.InsufficientPrivilege: http.StatusForbidden,
	sqlerr.UndefinedTable: http.StatusNotFound, sqlerr.InvalidCatalogName: http.StatusNotFound,
	sqlerr.CharacterNotInRepertoire: http.StatusBadRequest, sqlerr.QueryCanceled: http.StatusServiceUnavailable,
	sqlerr.InvalidAuthorizationSpecification: http.StatusForbidden, sqlerr.TooManyConnections: http.StatusTooManyRequests,
}

func statusOf(err error) int {
	var status int
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		status = statuses[e.Code]
	}
	return cmp.Or(status, http.StatusInternalServerError)
}
