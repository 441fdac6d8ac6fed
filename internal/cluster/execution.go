package cluster

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"

	"deltad/internal/sqlerr"
)

// execution is a plan that the cluster runs. Its replies are read by one goroutine at a time.
type execution struct {
	cluster *Cluster
	stream  grpc.ClientStream
	// hangUp drops the stream, and interrupt asks the cluster to stop its jobs.
	hangUp, interrupt func()
	finished          bool
}

func (c *Cluster) execute(ctx context.Context, plan work) (*execution, error) {
	r, err := c.setUp(ctx)
	if err != nil {
		return nil, err
	}
	r.OperationID = uuid.NewString()
	stopping := r
	r.Plan, stopping.InterruptType = &plan, "INTERRUPT_TYPE_OPERATION_ID"
	sent, err := r.encode("ExecutePlan")
	if err != nil {
		return nil, err
	}
	// The stream outlives this call: a cursor's rows are read by later statements.
	lasting := context.WithoutCancel(ctx)
	streaming, hangUp := context.WithCancel(lasting)
	e := &execution{cluster: c, hangUp: hangUp, interrupt: sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(lasting, patience)
		defer cancel()
		_, _ = c.call(ctx, "Interrupt", stopping) // if it is lost, Spark stops when it finds the stream gone
	})}
	defer context.AfterFunc(ctx, hangUp)()
	if e.stream, err = c.conn.NewStream(c.withHeaders(streaming), &grpc.StreamDesc{ServerStreams: true}, service+"ExecutePlan"); err != nil {
		hangUp()
		return nil, c.explain(ctx, err)
	}
	// A stream that has failed tells why when it is read.
	if err := errors.Join(e.stream.SendMsg(sent), e.stream.CloseSend()); err != nil && !errors.Is(err, io.EOF) {
		e.close()
		return nil, c.explain(ctx, err)
	}
	return e, nil
}

// receive returns the next reply, or io.EOF. A cancel waits a little for the cluster to stop, so that it has ceased
// to write by the time that its files are deleted.
func (e *execution) receive(ctx context.Context) (message, error) {
	reply, err := newMessage("ExecutePlanResponse")
	if err != nil {
		return reply, err
	}
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(patience, e.hangUp)
		e.interrupt()
	})()
	for err = e.stream.RecvMsg(reply.Interface()); err == nil && ctx.Err() != nil; {
		err = e.stream.RecvMsg(reply.Interface())
	}
	switch {
	case ctx.Err() != nil:
		return reply, sqlerr.Canceled(ctx)
	case errors.Is(err, io.EOF):
		e.finished = true
		return reply, io.EOF
	}
	return reply, e.cluster.explain(ctx, err)
}

// close may be called twice.
func (e *execution) close() {
	if !e.finished {
		e.interrupt()
	}
	e.hangUp()
}
