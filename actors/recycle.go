package actors

// The memory of large results and requests, which is lent to a write or used again.

import (
	"net"

	"github.com/agentsurface/agentsurface/actors/internal/outbox"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/typed"
)

// A partsWriter is a Channel whose Append allows for a *typed.Lent.
type partsWriter interface {
	WriteParts(parts net.Buffers, size int) error
}

// mayBeKept reports whether the retry table or an interceptor may have kept the request or its result.
func (r *request) mayBeKept() bool {
	return r.frame.Call.IdempotencyKey != "" || r.rt.config.Execute != nil
}

// lend returns what to encode in place of a result that can be written from its own memory, or nil.
func (r *request) lend(value any) *typed.Lent {
	result, ok := value.(typed.Lender)
	if !ok || r.mayBeKept() {
		return nil
	}
	if _, ok := r.link.channel.(partsWriter); !ok || !result.Lends() {
		return nil
	}
	return &typed.Lent{Object: result}
}

// recycleResult frees the memory of an encoded result and of its request. What the reply has on loan is freed with it.
func (r *request) recycleResult(value any, reply *outbox.Buffer) {
	if lent, ok := value.(*typed.Lent); ok {
		value = lent.Object
	}
	result, ok := value.(agent.Recycler)
	if !ok || r.mayBeKept() {
		return
	}
	if rt := r.rt; reply.Loans != nil {
		reply.GiveBack = func() { rt.Contain("action", result.Recycle) }
	} else {
		rt.Contain("action", result.Recycle)
	}
	if message, ok := r.frame.Tag.(agent.Recycler); ok {
		message.Recycle()
	}
}
