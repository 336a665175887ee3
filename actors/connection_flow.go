package actors

// When a connection reads, writes and ends. One timer watches its drivers: if the reader is held up in a write or an
// action, a new reader takes over, and if any write stalls, the connection is cut.

import (
	"errors"
	"io"
	"time"

	"github.com/agentsurface/agentsurface/actors/internal/outbox"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/unread"
)

const (
	// takeOverAfter is how often the watchdog looks at a reader that is away. It is replaced at the second look, so a
	// ping or a cancel waits for twice this at most.
	takeOverAfter = 10 * time.Millisecond
	// shedAfter is how long a full backlog must stand still before further calls are refused.
	shedAfter = 500 * time.Millisecond
)

type timerKind uint8

const (
	watchdogTimer timerKind = iota
	shedTimer
	authTimer  // the peer has not authenticated
	graceTimer // its input has ended, and it may have gone
	timerKinds
)

type flow struct {
	out          outbox.Outbox
	writing      int // bytes
	writingOwned int
	counted      int // against the shared budget

	reader      int // the number of the current one
	readerAway  bool
	paused      bool
	unheldSince int // credits.unheld, when the shed timer was set

	timers   [timerKinds]*time.Timer
	armedFor time.Duration // of the watchdog; zero if it is not running
	// The watchdog knows that nothing has moved when these counts are what it last saw.
	readerTasks, seenTasks int
	writes, seenWrites     int
	seenWriteAt            time.Duration
}

// unwritten is the bytes of reply that the peer has not taken yet.
func (c *connection) unwritten() int { return c.writing + c.out.Len() }

// countUnwritten keeps the shared budget up to date with a large outbox.
func (c *connection) countUnwritten() {
	owned := c.writingOwned + c.out.Owned()
	if owned <= unread.Small {
		owned = 0
	}
	c.rt.unread.Add(owned - c.counted)
	c.counted = owned
	if owned > 0 && c.channel != nil {
		c.armWatchdog(c.stallCheck())
	}
}

// assignIO gives a driver with no request to run a write, or the reader its next read.
func (c *connection) assignIO(d *driver) {
	isReader := d.reader == c.reader
	if c.channel == nil {
		c.assignExchange(d)
		return
	}
	if c.unwritten() == 0 && c.finished() {
		c.part()
	}
	if c.writing == 0 && c.out.Len() > 0 {
		if !isReader || !d.wrote || c.inputEnded {
			c.assignWrite(d)
			return
		}
		c.send(moreToDo{}) // the reader writes once, and then looks for more input
	}
	switch {
	case !isReader || c.inputEnded:
	case c.hasRoom():
		clear(c.batch.frames)
		d.task, d.frames, d.wrote = taskRead, c.batch.frames[:0], false
		c.batch, c.paused = batch{}, false
	default:
		d.task = taskWait
		if !c.paused {
			c.paused = true
			c.armShedding()
		}
	}
}

func (c *connection) assignExchange(d *driver) {
	switch x := c.exchange; {
	case c.out.Len() > 0:
		c.assignWrite(d)
	case c.live.len > 0:
		d.task = taskWait
	default:
		x.reusable, x.stillRunning = !c.inputEnded, c.inPlace > 0
		c.exchange, c.encoder, c.origin, c.values, c.batch = nil, nil, nil, nil, batch{}
	}
}

// resumeReader wakes a paused reader that has something to do again.
func (c *connection) resumeReader() {
	if c.paused && (c.hasRoom() || c.inputEnded) {
		c.paused = false
		signal(c.resume)
	}
}

// finished reports whether the connection owes its peer nothing, and will take nothing more.
func (c *connection) finished() bool {
	if c.live.len > 0 || !c.batch.empty() || !c.inputEnded && c.rt.phase.Load() == serving {
		return false
	}
	if !c.inputEnded && c.behind() {
		c.send(moreToDo{})
		return false
	}
	return true
}

// part says goodbye, after which no frame may follow, and ends the connection once that is written.
func (c *connection) part() {
	if !c.parted {
		c.parted, c.inputEnded = true, true
		c.emit(&agent.Frame{Kind: agent.FrameClose})
	}
	if c.out.Len() == 0 {
		c.end()
	}
}

func (c *connection) assignWrite(d *driver) {
	b := c.out.Take()
	c.writing, c.creditless = b.Len(), 0
	c.writes++
	d.task, d.buffer, d.wrote = taskWrite, b, true
	if c.channel != nil { // the caller of an exchange counts and times its own writes
		c.writingOwned = b.Owned()
		c.watch(d)
	}
}

func (c *connection) finishWrite(err error) {
	c.writing, c.writingOwned = 0, 0
	switch {
	case err == nil:
	case c.channel == nil:
		c.abortAll(errDisconnected())
	default:
		c.end()
	}
}

// endInput lets the requests that were read be answered, if the peer may still be listening.
func (c *connection) endInput(err error) {
	c.inputEnded = true
	switch {
	case !errors.Is(err, io.EOF) && !errors.Is(err, errDecoder):
		c.end()
	case !c.traits.Patient: // a peer that has gone looks the same as one that waits
		c.setTimer(graceTimer, c.rt.limits.WriteStall)
	}
}

func errDisconnected() *agent.Error {
	return agent.Errorf(agent.CodeUnavailable, agent.ReasonDisconnected, "the connection ended")
}

// end closes the connection and cancels what it was waiting for. The actor stops once all of that has come back.
func (c *connection) end() {
	if c.ended {
		return
	}
	c.ended, c.inputEnded, c.writingOwned = true, true, 0
	if l := c.link; l.channel != nil {
		go func() { // closing may linger, so that the peer gets what was written
			defer close(l.closed)
			l.port.rt.Contain("connection", func() { _ = l.channel.Close() })
		}()
	}
	if caller, ok := c.encoder.(streamer); ok && c.channel == nil { // its goroutine may be in a write to a peer that does not read
		go c.rt.Contain("connection", func() { _ = caller.Close() })
	}
	c.abortAll(errDisconnected())
	c.unsubscribe()
	for _, timer := range c.timers {
		if timer != nil {
			timer.Stop()
		}
	}
}

func (c *connection) setTimer(kind timerKind, after time.Duration) {
	if c.timers[kind] != nil {
		c.timers[kind].Reset(after)
		return
	}
	l := c.link
	c.timers[kind] = time.AfterFunc(after, func() { l.send(timerFired{timer: kind}) })
}

func (c *connection) onTimer(kind timerKind) {
	switch {
	case c.ended:
	case kind == watchdogTimer:
		c.armedFor = 0
		c.checkReader()
		c.checkWrite()
	case kind == shedTimer && c.paused:
		c.shedding = c.unwritten() == 0 && c.unheld == c.unheldSince
		c.armShedding()
	case kind == authTimer && !c.trusted:
		c.end()
	case kind == graceTimer:
		c.abortAll(errDisconnected())
	}
}

func (c *connection) armShedding() {
	c.unheldSince = c.unheld
	c.setTimer(shedTimer, shedAfter)
}

// watch notes that a driver has left on a task that may block.
func (c *connection) watch(d *driver) {
	switch {
	case d.reader == c.reader:
		c.readerAway = true
		c.readerTasks++
		c.armWatchdog(takeOverAfter)
	case d.task == taskRun: // so that another helper writes what is in the outbox
		c.armWatchdog(takeOverAfter)
	default:
		c.armWatchdog(c.stallCheck())
	}
}

func (c *connection) stallCheck() time.Duration { return c.rt.unread.CheckEvery(c.counted > 0) }

// armWatchdog makes it look within that time. It is not stopped after a task, which would cost every request.
func (c *connection) armWatchdog(within time.Duration) {
	if c.armedFor == 0 || within < c.armedFor {
		c.armedFor = within
		c.setTimer(watchdogTimer, within)
	}
}

func (c *connection) canReplaceReader() bool {
	_, detaches := c.encoder.(detacher)
	return c.channel != nil || detaches
}

func (c *connection) checkReader() {
	if !c.readerAway {
		return
	}
	if c.seenTasks != c.readerTasks {
		c.seenTasks = c.readerTasks
		c.armWatchdog(takeOverAfter)
		return
	}
	c.trackInPlace()
	x := c.exchange
	switch {
	case c.channel != nil:
		c.reader, c.readerAway = c.reader+1, false
		go (&driver{link: c.link, reader: c.reader}).start()
	case c.canReplaceReader() && x.takenOver == nil:
		c.reader, c.readerAway, x.takenOver = c.reader+1, false, make(chan struct{})
		go x.takeOver(c.reader)
	}
}

func (c *connection) checkWrite() {
	if c.writing == 0 || c.channel == nil {
		return
	}
	now := c.rt.env.Now()
	if c.seenWrites != c.writes {
		c.seenWrites, c.seenWriteAt = c.writes, now
	}
	if allowed := c.rt.unread.Allowed(c.writing, c.counted > 0); now-c.seenWriteAt >= allowed {
		c.rt.log.Warn("dropped a client that stopped reading", "transport", c.port.name, "limit", "WriteStall", "after", allowed)
		c.end()
		return
	}
	c.armWatchdog(c.stallCheck())
}
