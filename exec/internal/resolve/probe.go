package resolve

import (
	"context"
	"errors"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// The columns of some relations depend on data: on what is in files, or on the version that an expression names. A binder
// reads none, so it stops and asks for a probe. The execution authorizes and locks what has been bound so far, runs the
// probe, and binds again with the answer.

// Probe is a question about data.
type Probe func(context.Context, Prober) Answer

// Prober is the execution that answers probes.
type Prober interface {
	// Version returns the snapshot of a table that a BIGINT or a TIMESTAMPTZ names. The position is for errors.
	Version(ctx context.Context, table txn.Ref, at plan.Expr, position int) (*deltalog.Snapshot, error)
	// Changes returns the last version between some bounds, and the files of the changes.
	Changes(ctx context.Context, table txn.Ref, bounds []plan.Expr) (*deltalog.Snapshot, []deltalog.ChangeFile, error)
	// Report returns the rows of a SHOW or DESCRIBE statement in the text of a view or, given nil, in the user's own.
	Report(ctx context.Context, view *catalog.Object, report ast.Report) (*plan.Values, error)
	// Files reads the files at a location. With quiet it sends no notice, which could count or quote their rows.
	Files(ctx context.Context, location string, options []ast.Option, quiet bool) (Files, error)
	// NewFiles reads those that the flow which is being bound has not taken yet.
	NewFiles(ctx context.Context, location string, options []ast.Option) (Files, error)
}

// Files returns the rows of some files, each time under new columns.
type Files func() bind.Relation

// Answer is what a probe has found, or its error.
type Answer struct {
	snapshot *deltalog.Snapshot
	changes  []deltalog.ChangeFile
	report   *plan.Values
	files    Files
	err      error
}

var errUnanswered = errors.New("the binding waits for a probe")

// ask returns the answer to a probe, if it has been run.
func (r *Resolver) ask(probe Probe) (Answer, error) {
	if err := r.needCustom(); err != nil {
		return Answer{}, err
	}
	if r.answered < len(r.custom.Answers) {
		answer := r.custom.Answers[r.answered]
		r.answered++
		return answer, answer.err
	}
	if r.result.Probe == nil {
		r.result.Probe = probe
	}
	return Answer{}, errUnanswered
}

// Version returns the version of a table that a time-travel clause names.
func (r *Resolver) Version(ctx context.Context, ref txn.Ref, asOf *ast.AsOf) (*deltalog.Snapshot, error) {
	e, t := asOf.Version, types.Of(types.BigInt)
	if e == nil {
		e, t = asOf.Timestamp, types.Of(types.TimestampTZ)
	}
	b := bind.New(r.textEnv())
	at, err := b.Expr(ctx, nil, e, "time travel")
	if err == nil {
		at, err = b.Cast(at, t)
	}
	if err != nil {
		return nil, err
	}
	answer, err := r.ask(func(ctx context.Context, p Prober) (a Answer) {
		a.snapshot, a.err = p.Version(ctx, ref, at, e.Position())
		return a
	})
	return answer.snapshot, err
}

// Report implements bind.Catalog.
func (r *Resolver) Report(_ context.Context, report ast.Report) (plan.Node, error) {
	r.opaque = "a SHOW or DESCRIBE"
	answer, err := r.ask(func(ctx context.Context, p Prober) (a Answer) {
		a.report, a.err = p.Report(ctx, r.view, report)
		return a
	})
	if err != nil {
		return nil, err
	}
	rows := &plan.Values{Rows: answer.report.Rows}
	for _, c := range answer.report.Cols {
		rows.Cols = append(rows.Cols, new(*c))
	}
	return rows, nil
}

// files returns the rows of read_files.
func (r *Resolver) files(_ context.Context, location string, options []ast.Option, stream bool) (bind.Relation, error) {
	if stream {
		return r.newFiles(location, options)
	}
	r.opaque = "files"
	return r.askFiles(func(ctx context.Context, p Prober, quiet bool) (Files, error) {
		return p.Files(ctx, location, options, quiet)
	})
}

func (r *Resolver) askFiles(read func(_ context.Context, _ Prober, quiet bool) (Files, error)) (bind.Relation, error) {
	r.result.needs = append(r.result.needs, need{view: r.view, what: NameLocation})
	quiet := r.reach(0)
	answer, err := r.ask(func(ctx context.Context, p Prober) (a Answer) {
		a.files, a.err = read(ctx, p, quiet)
		return a
	})
	if err != nil {
		r.result.Quotes = r.result.Quotes || quiet
		return bind.Relation{}, err
	}
	return answer.files(), nil
}

// filesAt reads the likes of csv.`path`. As in Spark, such a CSV file has no header and no types.
func (r *Resolver) filesAt(ctx context.Context, format, path string) (bind.Relation, error) {
	options := []ast.Option{{Key: "format", Value: format}}
	if format == "csv" {
		options = append(options, ast.Option{Key: "header", Value: "false"}, ast.Option{Key: "inferSchema", Value: "false"})
	}
	relation, err := r.files(ctx, path, options, false)
	relation.Name = []string{format, path}
	return relation, err
}
