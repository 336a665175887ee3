package actors

// How a connection takes its events from the bus: a batch for each write, and only when the last write is over.

import (
	"slices"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

const (
	// eventBatchBytes is what a stalled subscriber holds. Larger writes gain little.
	eventBatchBytes = 8 << 10
	// eventBatch is how many events are taken from the ring at a time.
	eventBatch = 128
)

// feed is a connection's position in the events.
type feed struct {
	subscribed bool
	cursor     int64 // the last event passed on
	watching   []*watch
}

func subscribe(r *request) outcome {
	if c := r.conn; c.channel != nil {
		c.subscribe(r.params.(*codecs.WatchRequest).AfterEventSequence)
	}
	return acknowledge(r)
}

// subscribe starts the events, from now or after a given number. Doing it again does not double them.
func (c *conn) subscribe(after *int64) {
	if !c.subscribed {
		c.rt.bus.listen(c, true)
		c.subscribed, c.cursor = true, c.rt.bus.last.Load()
	}
	if after != nil {
		c.cursor = min(max(*after, 0), c.rt.bus.last.Load())
	}
}

func (c *conn) unsubscribe() {
	if c.subscribed || c.watching != nil {
		c.rt.bus.listen(c, false)
	}
	for _, w := range c.watching {
		c.rt.watches.remove(w.id)
	}
	c.subscribed, c.watching = false, nil
}

func (c *conn) wake() {
	if !c.busy.Load() && c.kicked.CompareAndSwap(false, true) {
		c.rt.bus.pumps.add(c)
	}
}

// behind reports whether events are waiting for this connection.
func (c *conn) behind() bool {
	if !c.subscribed && len(c.watching) == 0 || !c.trusted || c.broken {
		return false
	}
	last := c.rt.bus.last.Load()
	return c.subscribed && c.cursor < last ||
		slices.ContainsFunc(c.watching, func(w *watch) bool { return w.pushed.after < last || w.closed.Load() })
}

func (c *conn) pullEvents() {
	if c.writing > 0 || !c.behind() {
		return
	}
	if c.subscribed {
		c.pullSubscribed()
	}
	if len(c.watching) > 0 {
		c.watching = slices.DeleteFunc(c.watching, c.pullWatched)
		if len(c.watching) > 1 { // a busy watch must not starve the others
			c.watching = append(c.watching[1:], c.watching[0])
		}
	}
}

func (c *conn) pullSubscribed() {
	var space [eventBatch]*record
	for c.unwritten() < eventBatchBytes {
		records, gap := c.rt.bus.read(c.cursor, space[:0])
		if gap != nil {
			c.emitGap(*gap)
			continue
		}
		for _, rec := range records {
			if c.unwritten() >= eventBatchBytes || !c.emitEvent(rec) {
				return
			}
		}
		if len(records) < eventBatch || c.unwritten() == 0 { // a channel that drops events must not spin here
			return
		}
	}
}

func (c *conn) emitGap(gap agent.Gap) {
	c.rt.metrics.gaps.WithLabelValues(c.port.name).Inc()
	c.emit(&agent.Frame{Kind: agent.FrameEvent, Method: agent.EventGap, Sequence: gap.To, Value: &gap})
	c.cursor = gap.To
}

// emitEvent passes on one event. It reports false if that must wait for the outbox to be written.
func (c *conn) emitEvent(rec *record) bool {
	framed, ok := c.frame(rec)
	switch {
	case !ok:
		c.emitGap(agent.Gap{From: rec.Sequence, To: rec.Sequence})
	case len(framed) <= eventBatchBytes:
		out := c.outbox()
		out.bytes = append(out.bytes, framed...)
	case c.unwritten() > 0:
		return false
	default: // a large one is written from where it is, however many are stalled on it
		c.out = &buffer{bytes: slices.Clip(framed), borrowed: true}
	}
	c.cursor = rec.Sequence
	return true
}

// frame returns the event in this connection's protocol.
func (c *conn) frame(rec *record) ([]byte, bool) {
	port, shared := c.port.index, c.traits.SharedEvents
	if shared {
		rec.mu.Lock()
		var framed []byte
		if port < len(rec.framed) {
			framed = rec.framed[port]
		}
		rec.mu.Unlock()
		if framed != nil {
			return framed, true
		}
	}
	payload, ok := c.rt.bus.payload(rec, c.traits.Encoding)
	if !ok {
		return nil, false
	}
	f := &agent.Frame{Kind: agent.FrameEvent, Method: rec.Name, Sequence: rec.Sequence, Payload: payload}
	framed, err := c.append(c.encoder, nil, f, true)
	if err != nil || !shared {
		return framed, err == nil
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if port >= len(rec.framed) {
		rec.framed = append(rec.framed, make([][]byte, port+1-len(rec.framed))...)
	}
	if rec.framed[port] == nil {
		rec.framed[port] = framed
		c.rt.bus.keep(rec, cap(framed))
	}
	return rec.framed[port], true
}

// pullWatched pushes some of a watch's events, and reports whether the watch has ended.
func (c *conn) pullWatched(w *watch) (ended bool) {
	if c.unwritten() >= eventBatchBytes {
		return false
	}
	events, ended := w.next(c.rt, c.port, &w.pushed, eventBatch, eventBatchBytes)
	for i := range events {
		if !c.emit(&agent.Frame{Kind: agent.FrameEvent, Method: agent.EventWatch, Sequence: events[i].EventSequence, Value: &events[i]}) {
			panic("a watched event could not be encoded") // ending the connection is better than a silent gap
		}
	}
	if ended {
		c.rt.watches.remove(w.id)
	}
	return ended
}
