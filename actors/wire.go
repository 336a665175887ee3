package actors

// A connection's goroutines. The reader is the only permanent one, and writes its own replies, which saves a
// hand-over. A pump is started whenever somebody else has left work. One timer watches the writes: if the reader's
// blocks, a new reader takes over, and if any stalls, the connection is cut.

import (
	"errors"
	"io"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/fault"
)

const (
	// relieveAfter is how long the reader may be stuck in a write before a cancel could go unnoticed.
	relieveAfter = 10 * time.Millisecond
	// shedAfter is how long a full backlog must stand still before further calls are refused. Until then the reader
	// pauses, and the socket holds the client back.
	shedAfter = 500 * time.Millisecond
	// mostExtra bounds the replies that need no credit, such as pings, to a peer that is not reading.
	mostExtra = 1024
	// stallBytes is how much a peer must read in each Limits.WriteStall.
	stallBytes = 4 << 20
)

// wire is the part of a connection that its goroutines share, under the turn.
type wire struct {
	done   chan struct{}
	room   chan struct{} // made when the reader first pauses
	closed bool
	parted bool // the last frame is in the outbox
	reader int  // which reader is the current one
	grace  *time.Timer

	writing      int // bytes
	writes       int
	readerWrites bool
	watchdog     *time.Timer
	armedFor     time.Duration
	seenWrite    int
	seenAt       time.Duration
}

func (c *conn) serve() {
	c.turn.Lock()
	if !c.trusted {
		c.grace = time.AfterFunc(c.rt.limits.ReadStall, c.dropStranger)
	}
	if c.traits.Subscribed {
		c.subscribe(nil)
	}
	c.turn.Unlock()
	if c.traits.Patient { // nothing can interrupt a read of standard input, so nothing waits for one
		go c.read(0)
	} else {
		c.read(0)
	}
	<-c.done
}

func (c *conn) dropStranger() {
	c.turn.Lock()
	defer c.turn.Unlock()
	if !c.trusted {
		c.end()
	}
}

// read is the loop of one reader.
func (c *conn) read(me int) {
	var frames []agent.Frame
	for more := true; more; {
		var err error
		frames, err = c.readFrames(frames[:0])
		c.turn.Lock()
		c.arrived = frames
		if len(frames) > 0 {
			c.advance()
		}
		if err != nil {
			c.endInput(err)
		}
		c.flush(err == nil)
		c.awaitRoom(me)
		more = c.reader == me && !c.closed && !c.inputEnded
		c.turn.Unlock()
		clear(frames)
	}
}

var errDecoder = errors.New("the decoder panicked")

func (c *conn) readFrames(frames []agent.Frame) (read []agent.Frame, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.rt.report(newFailure("codec", cause))
			read, err = nil, errDecoder
		}
	}()
	c.port.check(fault.Decode)
	return c.channel.Read(frames)
}

// endInput lets the requests that were read be answered, if the peer may still be listening.
func (c *conn) endInput(err error) {
	c.inputEnded = true
	if !errors.Is(err, io.EOF) && !errors.Is(err, errDecoder) {
		c.end()
		return
	}
	if c.live.len > 0 && !c.traits.Patient && !c.closed { // a peer that has gone looks the same as one that waits
		if c.grace != nil {
			c.grace.Stop()
		}
		c.grace = time.AfterFunc(c.rt.limits.WriteStall, func() {
			c.turn.Lock()
			defer c.turn.Unlock()
			c.abortAll(errDisconnected())
		})
	}
}

func errDisconnected() *agent.Error {
	return agent.Errorf(agent.CodeUnavailable, agent.ReasonDisconnected, "the connection ended")
}

// awaitRoom pauses the reader while its backlog is full.
func (c *conn) awaitRoom(me int) {
	limits := &c.rt.limits
	most := backlogFactor * limits.InFlight
	var timer *time.Timer
	var first *request // of the backlog, when the timer was set
	for c.reader == me && !c.closed {
		if c.backlogBytes < backlogFactor*limits.ReplyBytes+2*most*requestBytes && (c.extra < mostExtra || c.unwritten() == 0) &&
			(c.backlog.len < most || c.shedding && c.backlog.len < 2*most) {
			return
		}
		if timer == nil {
			timer, first = time.NewTimer(shedAfter), c.backlog.head
			defer timer.Stop()
		}
		if c.room == nil {
			c.room = make(chan struct{}, 1)
		}
		room, expired := c.room, false
		c.turn.Unlock()
		select {
		case <-room:
		case <-timer.C:
			expired = true
		case <-c.done:
		}
		c.turn.Lock()
		if expired {
			c.shedding, first = c.unwritten() == 0 && c.backlog.head == first, c.backlog.head
			timer.Reset(shedAfter)
		}
	}
}

// kick has the actor advanced soon, on a goroutine of the connection's own. It never blocks.
func (c *conn) kick() {
	if c.wakeup != nil {
		signal(c.wakeup)
	} else if c.kicked.CompareAndSwap(false, true) {
		go c.pump()
	}
}

func (c *conn) pump() {
	c.turn.Lock()
	defer c.turn.Unlock()
	c.kicked.Store(false)
	if c.closed {
		c.discard()
		return
	}
	c.advance()
	c.flush(false)
}

// flush writes the outbox, unless somebody is writing, and ends a connection that has nothing left to do. It is
// called with the turn held, and gives it up during each write. The reader writes once, and leaves the rest to a pump.
func (c *conn) flush(reader bool) {
	for wrote := false; c.writing == 0 && !c.closed; wrote = true {
		if c.out != nil && len(c.out.bytes) == 0 {
			c.out.release()
			c.out = nil
		}
		finished := c.live.len == 0 && (c.inputEnded || c.rt.phase.Load() != serving && !c.behind())
		switch {
		case c.out != nil && reader && wrote:
			c.kick()
			return
		case c.out != nil:
			c.write(reader)
			if c.backlog.len > 0 || c.behind() {
				c.advance()
			} else if c.room != nil {
				signal(c.room)
			}
		case finished && !c.parted:
			c.parted = true
			c.emit(&agent.Frame{Kind: agent.FrameClose})
		case finished:
			c.end()
		default:
			if c.behind() {
				c.kick()
			}
			return
		}
	}
}

func (c *conn) write(reader bool) {
	b := c.out
	c.out, c.writing, c.extra, c.readerWrites = nil, len(b.bytes), 0, reader
	c.writes++
	counted := 0
	if c.writing > smallMessage && !b.borrowed {
		counted = c.writing
	}
	if reader {
		c.arm(relieveAfter)
	} else {
		c.arm(c.rt.limits.WriteStall / 2)
	}
	c.busy.Store(true)
	c.turn.Unlock()
	c.rt.budget.Add(counted)
	err := c.writeBytes(b.bytes)
	c.rt.budget.Add(-counted)
	b.release()
	c.turn.Lock()
	c.busy.Store(false)
	c.writing, c.readerWrites = 0, false
	if err != nil {
		c.end()
	}
}

func (c *conn) writeBytes(p []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.rt.report(newFailure("writer", cause))
			err = io.ErrClosedPipe // how much was written is unknown, so the stream cannot go on
		}
	}()
	c.port.check(fault.Writer)
	return c.channel.Write(p)
}

// arm makes the watchdog look within that time. It is not stopped after a write, which would cost every request.
func (c *conn) arm(within time.Duration) {
	if c.armedFor != 0 && c.armedFor <= within {
		return
	}
	if c.armedFor = within; c.watchdog == nil {
		c.watchdog = time.AfterFunc(within, c.checkWrite)
	} else {
		c.watchdog.Reset(within)
	}
}

func (c *conn) checkWrite() {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.armedFor = 0; c.writing == 0 || c.closed {
		return
	}
	stall, now := c.rt.limits.WriteStall, c.rt.now()
	switch {
	case c.seenWrite != c.writes:
		c.seenWrite, c.seenAt = c.writes, now
	case c.readerWrites:
		c.readerWrites = false
		if c.reader++; !c.inputEnded {
			go c.relieve(c.reader)
		}
	case now-c.seenAt >= stall*time.Duration(1+c.writing/stallBytes):
		c.rt.log.Warn("dropped a client that stopped reading", "transport", c.port.name, "limit", "WriteStall", "after", stall)
		c.end()
		return
	}
	if c.readerWrites {
		c.arm(relieveAfter)
	} else {
		c.arm(stall / 2)
	}
}

func (c *conn) relieve(me int) {
	c.turn.Lock()
	c.awaitRoom(me)
	open := !c.closed
	c.turn.Unlock()
	if open {
		c.read(me)
	}
}

// sever ends the connection now.
func (c *conn) sever() {
	if c.channel == nil {
		return
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	c.end()
}

// end closes the connection and cancels what it was waiting for. The caller holds the turn.
func (c *conn) end() {
	if c.closed {
		return
	}
	c.closed = true
	for _, timer := range []*time.Timer{c.watchdog, c.grace} {
		if timer != nil {
			timer.Stop()
		}
	}
	c.unsubscribe()
	c.abortAll(errDisconnected())
	c.discard()
	go func() { // closing may linger, so that the peer gets what was written
		c.rt.contain("connection", func() { _ = c.channel.Close() })
		c.turn.Lock()
		defer c.turn.Unlock()
		c.retire()
		close(c.done)
	}()
}

// discard gives back what the replies to a closed connection hold.
func (c *conn) discard() {
	c.openMail()
	if c.out != nil {
		c.out.release()
		c.out = nil
	}
}
