package actors

// A request that is answered inline is used again, which halves the garbage of a quick call. But an action may keep
// its context for ever, so it gets a lease on the request. Using the lease during the call keeps the request from
// reuse. A lease that is first used afterwards acts as the context of any call that has ended.

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentsurface/agentsurface/agent"
)

var spareRequests = sync.Pool{New: func() any { return new(request) }}

type lease struct {
	rt      *Runtime
	state   atomic.Int32
	request *request
}

const (
	unused int32 = iota
	kept
	lapsed
)

// context returns what the request's action is given.
func (r *request) context() context.Context {
	r.lease = nil // of an attempt that was handed off
	if call := &r.frame.Call; r.place != onInline || r.values != nil || call.Timeout != 0 || r.command.CorrelationID != "" {
		return r // its context differs from that of other calls, even after the end
	}
	r.lease = &lease{rt: r.rt, request: r}
	return r.lease
}

// recycle gives up a request that the connection never tracked, if it is answered and its action has no hold on it.
func (r *request) recycle() {
	if r.lease != nil && r.lease.state.Load() == lapsed {
		*r = request{}
		spareRequests.Put(r)
	}
}

// lapse ends a lease that was not used, and reports whether it did. There is then no context to cancel.
func (l *lease) lapse() bool { return l != nil && l.state.CompareAndSwap(unused, lapsed) }

func (l *lease) use() *request {
	if l.state.CompareAndSwap(unused, kept) || l.state.Load() == kept {
		return l.request
	}
	return l.rt.ended
}

// newEnded returns the request that stands for all whose leases have lapsed.
func newEnded(rt *Runtime) *request {
	r := &request{rt: rt}
	r.state.Store(answered)
	r.cancel(context.Canceled)
	return r
}

func (l *lease) Deadline() (time.Time, bool) { return time.Time{}, false }
func (l *lease) Done() <-chan struct{}       { return l.use().Done() }
func (l *lease) Err() error                  { return l.use().Err() }
func (l *lease) Value(key any) any           { return l.use().Value(key) }

// recycleResult frees the memory of an encoded result and of its request, unless the retry table or an interceptor
// may have kept either.
func (r *request) recycleResult(value any) {
	if result, ok := value.(agent.Recycler); ok && r.frame.Call.IdempotencyKey == "" && r.rt.config.Execute == nil {
		r.rt.contain("action", result.Recycle)
		if message, ok := r.frame.Tag.(agent.Recycler); ok {
			message.Recycle()
		}
	}
}
