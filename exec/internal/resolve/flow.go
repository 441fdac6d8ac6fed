package resolve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// ErrNoFilesYet says that the columns of a stream of files are not known, since there has never been one.
var ErrNoFilesYet = errors.New("the stream has had no file yet")

// Flow is the query of a flow, bound.
type Flow struct {
	Query plan.Node
	// Streams has the nodes that STREAM marks: scans of tables, and the rows of files.
	Streams map[plan.Node]ast.Stream
	// Opaque names something that it reads and that has no log to tell its changes by, if there is any.
	Opaque string
	// Rules is a digest of the row security that applies to it, or empty.
	Rules string
	// Reads is what catalog.View.Reads should be.
	Reads []catalog.ID
}

// Flow binds a flow, with its owner's rights.
func (r *Resolver) Flow(ctx context.Context, flow *catalog.Object) (Flow, error) {
	r.calling.lender = flow
	node, err := r.expand(ctx, flow)
	bound := Flow{Query: node, Streams: r.streams, Opaque: r.opaque, Reads: r.namedIn(flow)}
	if slices.ContainsFunc(r.result.Tables, func(t *Table) bool { return t.Guard != nil }) {
		bound.Rules = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", r.ruled)))
	}
	return bound, err
}

// AllowStreams lets the user's own text be the query of a flow. It returns those that it comes to have.
func (r *Resolver) AllowStreams() map[plan.Node]ast.Stream {
	r.streams = map[plan.Node]ast.Stream{}
	return r.streams
}

func (r *Resolver) mayStream() error {
	if r.streams == nil {
		return sqlerr.Unsupported("STREAM outside a streaming table").WithHint("Use CREATE STREAMING TABLE ... AS.")
	}
	return nil
}

// markStreams makes streams of the reads from the first on, which a name has led to. A view gives those of all its tables.
func (r *Resolver) markStreams(name *ast.TableName, first int, view bool) error {
	reads := r.result.Reads[first:]
	if len(reads) == 0 {
		return sqlerr.Unsupported("a stream of %s, which is no Delta table and no view of one,", name.Name)
	} else if err := r.mayStream(); err != nil {
		return err
	}
	if !view { // the others are those of its policies
		reads = reads[:1]
	}
	for _, read := range reads {
		if view && (name.Stream.Feed || read.Past != nil || read.Table.Guard != nil) {
			return sqlerr.Unsupported("a stream of a view with a change data feed, time travel or row security")
		}
		r.streams[read.Scan] = *name.Stream
	}
	return nil
}

// newFiles returns the rows of STREAM read_files.
func (r *Resolver) newFiles(location string, options []ast.Option) (bind.Relation, error) {
	if err := r.mayStream(); err != nil {
		return bind.Relation{}, err
	}
	relation, err := r.askFiles(func(ctx context.Context, p Prober, _ bool) (Files, error) { return p.NewFiles(ctx, location, options) })
	if err == nil {
		r.streams[relation.Node] = ast.Stream{}
	}
	return relation, err
}

func (r *Resolver) withoutLive(name ast.Name) ast.Name {
	if r.streams == nil {
		return name
	}
	return r.names().WithoutLive(name)
}

// WithoutLive drops the schema by which older pipelines name their own tables, unless there is one of that name.
func (n *Names) WithoutLive(name ast.Name) ast.Name {
	if len(name) != 2 || !strings.EqualFold(name[0].Name, "live") {
		return name
	} else if _, err := n.FindHolder(name[:1]); err == nil {
		return name
	}
	return name[1:]
}

// CheckChangeable refuses a statement that would change the rows of a table which are only its refreshes' to change.
func (n *Names) CheckChangeable(id catalog.ID) error {
	state := n.Txn.Catalog()
	if o := state.Get(id); o != nil && o.Derived != nil && (!o.Derived.Streaming || len(state.StateTables(id)) > 0) {
		return unchangeable(o)
	}
	return nil
}

// CheckNotDerived refuses a statement that would part a table's rows from the record of what they were made of.
func (r *Resolver) CheckNotDerived(t *Table) error {
	if o := r.root.Txn.Catalog().Get(t.ID); o != nil && o.Derived != nil {
		return unchangeable(o)
	}
	return nil
}

func unchangeable(o *catalog.Object) error {
	return sqlerr.New(sqlerr.WrongObjectType, "cannot change %s %q", o.Noun(), o.Name).WithHint("Change what it reads, and REFRESH it.")
}

// CheckChangeable is that of Names.
func (r *Resolver) CheckChangeable(t *Table) error { return r.root.CheckChangeable(t.ID) }
