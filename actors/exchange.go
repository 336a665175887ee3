package actors

// Transports without a lasting stream, HTTP and calls in process, borrow a connection actor for each exchange. The
// caller's goroutine is then its reader and its pump, so a quick action needs no hand-over here either.

import (
	"context"
	"errors"

	"github.com/agentsurface/agentsurface/agent"
)

// mostSpare is how many idle connection actors a port keeps.
const mostSpare = 256

// A Caller is the far side of one exchange.
type Caller interface {
	agent.Encoder
	// Write takes what Append produced, on the goroutine that called Exchange.
	Write(p []byte) error
	// Gone is called once, if the reply is not immediate. Closing its channel cancels the requests.
	Gone() <-chan struct{}
}

// A LocalCaller is a Caller in this process. The actions see its context's values.
type LocalCaller interface {
	Caller
	Context() context.Context
}

// Exchange performs the requests, and returns when each has been answered through the caller.
// The frames' bytes are not used after it returns, unless they are Owned.
func (p *Port) Exchange(frames []agent.Frame, caller Caller) {
	var ctx context.Context
	if local, ok := caller.(LocalCaller); ok {
		ctx = local.Context()
	}
	c := p.borrow()
	if c == nil {
		c = &conn{rt: p.rt, port: p, encoder: caller}
		for i := range frames {
			if frames[i].Kind == agent.FrameRequest {
				frames[i].Kind, frames[i].Payload, frames[i].Err = agent.FrameFault, agent.Payload{}, withStart(errClosing(), false)
			}
			c.emit(&frames[i])
		}
		c.deliver(caller)
		return
	}
	c.turn.Lock()
	c.encoder, c.arrived = caller, frames
	if ctx != nil {
		outer, _ := ctx.Value(agent.ScopeKey{}).(*request)
		c.values = context.WithoutCancel(ctx)
		c.nested = outer != nil && outer.rt == p.rt && outer.holdsSerial.Load()
	}
	defer p.giveBack(c)
	var gone <-chan struct{}
	for asked := false; ; {
		c.advance()
		if !c.deliver(caller) {
			c.abortAll(errDisconnected())
		}
		if c.live.len == 0 {
			return
		}
		if c.backlog.len > 0 && c.mayStart(c.backlog.head) { // the write gave credit back
			continue
		}
		if !asked {
			gone, asked = caller.Gone(), true
		}
		select {
		case <-c.wakeup:
		case <-gone:
			gone = nil
			if ctx != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				c.abortAll(agent.Errorf(agent.CodeDeadlineExceeded, agent.ReasonTimeout, "the caller's deadline passed"))
			} else {
				c.abortAll(errCancelled())
			}
		}
	}
}

func (c *conn) deliver(caller Caller) bool {
	b := c.out
	if c.out = nil; b == nil {
		return true
	}
	defer b.release()
	return len(b.bytes) == 0 || caller.Write(b.bytes) == nil
}

func (p *Port) borrow() *conn {
	p.mu.Lock()
	if n := len(p.spare); n > 0 && p.rt.phase.Load() == serving {
		c := p.spare[n-1]
		p.spare, c.parked = p.spare[:n-1], false
		p.mu.Unlock()
		return c
	}
	p.mu.Unlock()
	return p.connect(nil)
}

func (p *Port) giveBack(c *conn) {
	defer c.turn.Unlock()
	if c.live.len > 0 { // the caller panicked; its requests' credit must still come back
		for c.abortAll(errDisconnected()); c.live.len > 0; c.openMail() {
			<-c.wakeup
		}
		c.out = nil
	}
	c.encoder, c.values, c.nested = nil, nil, false
	p.mu.Lock()
	keep := !c.broken && !c.inputEnded && len(p.spare) < mostSpare
	if keep {
		p.spare, c.parked = append(p.spare, c), true
	}
	p.mu.Unlock()
	if !keep {
		c.retire()
	}
}
