package exec

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"deltad/exec/internal/jobs"
	"deltad/internal/sqlerr"
)

// metrics has labels only from fixed lists, so that they hold nothing that a user wrote.
type metrics struct {
	registry                 *prometheus.Registry
	logins, failedLogins     prometheus.Counter
	conflicts, retries, slow prometheus.Counter
	statements, rows         *prometheus.CounterVec
	jobRuns                  *prometheus.CounterVec
	durations                *prometheus.HistogramVec
}

// The kinds of statement.
const (
	kindQuery       = "query"
	kindInsert      = "insert"
	kindUpdate      = "update"
	kindDelete      = "delete"
	kindMerge       = "merge"
	kindCopy        = "copy"
	kindUpkeep      = "upkeep"
	kindDefinition  = "definition"
	kindTransaction = "transaction"
	kindOther       = "other"
)

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case sqlerr.Is(err, sqlerr.QueryCanceled), sqlerr.Is(err, sqlerr.AdminShutdown), sqlerr.Is(err, sqlerr.ConnectionFailure):
		return "canceled"
	}
	return "error"
}

func (db *Database) newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(prometheus.WrapRegistererWithPrefix("deltad_", registry))
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string, labels prometheus.Labels, read func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}
	m := &metrics{
		registry:     registry,
		logins:       counter("logins_total", "Sessions that began."),
		failedLogins: counter("logins_failed_total", "Logins with a wrong password or an unknown user."),
		conflicts:    counter("conflicts_total", "Serialization failures and deadlocks that clients were told of."),
		retries:      counter("conflict_retries_total", "Statements that the server ran again after a conflict."),
		slow:         counter("slow_statements_total", "Statements in the slow-statement log."),
		statements:   add.NewCounterVec(prometheus.CounterOpts{Name: "statements_total", Help: "Statements that ended."}, []string{"kind", "outcome"}),
		rows:         add.NewCounterVec(prometheus.CounterOpts{Name: "rows_total", Help: "Rows that successful statements returned or changed."}, []string{"kind"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "statement_duration_seconds", Help: "Time from the start of a statement to its last row.",
			Buckets: []float64{.001, .005, .025, .1, .5, 2.5, 10, 60, 300},
		}, []string{"kind"}),
	}
	// A series that starts at zero lets a rate see its first event.
	for _, kind := range []string{kindQuery, kindInsert, kindUpdate, kindDelete, kindMerge, kindCopy, kindUpkeep, kindDefinition, kindTransaction, kindOther} {
		m.rows.WithLabelValues(kind)
		m.durations.WithLabelValues(kind)
		for _, outcome := range []string{"ok", "canceled", "error"} {
			m.statements.WithLabelValues(kind, outcome)
		}
	}
	m.jobRuns = add.NewCounterVec(prometheus.CounterOpts{Name: "job_runs_total", Help: "Runs of jobs that ended."}, []string{"kind", "outcome"})
	for _, kind := range []jobs.Kind{jobs.Refresh, jobs.Cron, jobs.Optimization} {
		for _, outcome := range []string{"ok", "canceled", "error"} {
			m.jobRuns.WithLabelValues(string(kind), outcome)
		}
	}
	gauge("jobs_running", "Jobs that are running a statement.", nil, db.scheduler.Running)
	gauge("scheduler_leading", "1 while this server is the one that runs the jobs.", nil, db.scheduler.Leading)
	total := func(name, help string, read func() int64) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	total("commits_total", "Transactions that committed a change.", db.manager.Commits)
	total("plan_cache_hits_total", "Statements that took a cached plan.", db.server.Plans.Hits.Load)
	total("plan_cache_misses_total", "Statements that were bound.", db.server.Plans.Misses.Load)
	gauge("plan_cache_bytes", "Estimated size of the cached plans.", nil, db.server.Plans.Size)
	for state, states := range map[string][]string{
		"active": {"active"}, "idle": {"idle"}, "idle_in_transaction": {"idle in transaction", "idle in transaction (aborted)"},
	} {
		gauge("connections", "Open sessions.", prometheus.Labels{"state": state}, func() int64 { return db.sessions.Count(states...) })
	}
	gauge("lock_waiters", "Sessions that wait for a lock or a lease.", nil, db.sessions.Waiting)
	gauge("queue_running", "Heavy statements that have a turn.", nil, db.server.DuckDB.Running)
	gauge("queue_waiting", "Heavy statements that wait for a turn.", nil, db.server.DuckDB.Waiting)
	gauge("cache_bytes", "Size of the local copies of files in buckets.", nil, db.server.Locations.Stores.CacheSize)
	gauge("cache_limit_bytes", "The bound on the file cache.", nil, func() int64 { return db.options.CacheSize })
	gauge("index_bytes", "Size of the indexes and rows that are in memory.", nil, db.manager.Indexes.Size)
	gauge("memory_limit_bytes", "The query engine's memory limit, or 0 if it is the default.", nil, func() int64 { return db.options.MemoryLimit })
	return m
}

// Metrics returns the counts and gauges of the database.
func (db *Database) Metrics() prometheus.Gatherer { return db.metrics.registry }

// Ready fails unless the warehouse can be read and the engine takes statements.
func (db *Database) Ready(ctx context.Context) error {
	if _, err := db.manager.Catalog.Latest(ctx); err != nil {
		return err
	}
	conn, err := db.server.DuckDB.Acquire(ctx)
	if err == nil {
		conn.Release()
	}
	return err
}
