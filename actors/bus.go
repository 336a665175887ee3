package actors

// The event bus. Emitting numbers an event and stores it in a ring; a subscriber is only a position in that ring,
// which it advances as fast as its peer reads. So a slow one holds no memory and delays nobody, and one that falls
// off the ring's end is told exactly what it missed. The bus actor wakes the subscribers, off the emitter's goroutine.

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/internal/fault"
)

const (
	// pageSlots is how much of the ring is allocated at a time.
	pageSlots = 256
	// mostHeld bounds the events in the ring, by their encoded size where that is known. Past it, the oldest go early.
	mostHeld = 64 << 20
	// mostEncoded bounds the encodings that are kept. A subscriber further behind than this has them made again.
	mostEncoded = 4 << 20
)

type slot struct {
	event  agent.Event
	record *record // made when somebody first reads the event
	bytes  int     // of its first encoding
}

// A record is an event with its encodings, each made once.
type record struct {
	agent.Event

	mu       sync.Mutex
	payloads [2]agent.Payload // by encoding
	failed   bool
	framed   [][]byte // by port
}

// A subscriber is woken, without blocking, when there may be new events.
type subscriber interface{ wake() }

type bus struct {
	rt      *Runtime
	pid     *actor.PID
	last    atomic.Int64 // the newest event's number
	pending atomic.Bool  // the actor has been told
	heard   atomic.Bool
	closed  atomic.Bool

	mu        sync.Mutex // guards the ring
	pages     []*[pageSlots]slot
	size      int64
	oldest    int64
	held      int
	encodings []account // oldest first
	encoded   int

	subscribersMu sync.Mutex
	subscribers   map[subscriber]struct{}
	pumps         pumps
}

// An account is the size of one of a record's encodings.
type account struct {
	sequence int64
	bytes    int
}

type fanOut struct{}

func newBus(rt *Runtime) *bus {
	size := rt.limits.SubscriberQueue
	b := &bus{
		rt: rt, size: int64(size), oldest: 1, pages: make([]*[pageSlots]slot, (size+pageSlots-1)/pageSlots),
		subscribers: map[subscriber]struct{}{},
	}
	b.pid = rt.root.spawn("bus", actor.PropsFromFunc(b.receive))
	return b
}

func (b *bus) slot(sequence int64) *slot {
	i := (sequence - 1) % b.size
	if b.pages[i/pageSlots] == nil {
		b.pages[i/pageSlots] = new([pageSlots]slot)
	}
	return &b.pages[i/pageSlots][i%pageSlots]
}

func (b *bus) dropOldest() {
	s := b.slot(b.oldest)
	b.held -= s.bytes
	*s = slot{}
	b.oldest++
}

func (b *bus) publish(e *agent.Event) {
	e.Time = time.Now()
	b.mu.Lock()
	if e.Sequence = b.last.Load() + 1; e.Sequence-b.oldest >= b.size {
		b.dropOldest()
	}
	b.slot(e.Sequence).event = *e
	b.last.Store(e.Sequence)
	b.mu.Unlock()
	if b.heard.Load() && !b.closed.Load() && b.pending.CompareAndSwap(false, true) {
		b.rt.system.Root.Send(b.pid, fanOut{})
	}
}

func (b *bus) receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case fanOut, *actor.Started: // after a restart, the fan-out that failed is done again
		defer escalate("bus")
		b.pending.Store(false)
		b.subscribersMu.Lock()
		defer b.subscribersMu.Unlock()
		if len(b.subscribers) > 0 {
			b.rt.inject.Check(fault.Bus, "")
		}
		for s := range b.subscribers {
			s.wake()
		}
	}
}

// listen adds a subscriber, or removes it.
func (b *bus) listen(s subscriber, on bool) {
	b.subscribersMu.Lock()
	defer b.subscribersMu.Unlock()
	if on {
		b.subscribers[s] = struct{}{}
	} else {
		delete(b.subscribers, s)
	}
	b.heard.Store(len(b.subscribers) > 0)
}

func (b *bus) audience() int {
	b.subscribersMu.Lock()
	defer b.subscribersMu.Unlock()
	return len(b.subscribers)
}

// span returns the numbers of the oldest and the newest event in the ring.
func (b *bus) span() (oldest, last int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.oldest, b.last.Load()
}

// read fills the capacity of into with the events after a number. If some have left the ring, it returns the gap instead.
func (b *bus) read(after int64, into []*record) ([]*record, *agent.Gap) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if after+1 < b.oldest {
		return nil, &agent.Gap{From: after + 1, To: b.oldest - 1}
	}
	for sequence := after + 1; sequence <= b.last.Load() && len(into) < cap(into); sequence++ {
		s := b.slot(sequence)
		if s.record == nil {
			s.record = &record{Event: s.event}
		}
		into = append(into, s.record)
	}
	return into, nil
}

// keep accounts for an encoding of rec.
func (b *bus) keep(rec *record, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if rec.Sequence < b.oldest {
		return
	}
	if s := b.slot(rec.Sequence); s.bytes == 0 {
		s.bytes, b.held = bytes, b.held+bytes
	}
	for b.held > mostHeld && b.oldest < rec.Sequence {
		b.dropOldest()
	}
	b.encodings, b.encoded = append(b.encodings, account{rec.Sequence, bytes}), b.encoded+bytes
	for b.encoded > mostEncoded && b.encodings[0].sequence != rec.Sequence {
		first := b.encodings[0]
		if b.encodings, b.encoded = b.encodings[1:], b.encoded-first.bytes; first.sequence >= b.oldest {
			b.slot(first.sequence).record = nil
		}
	}
}

// payload returns the event's payload. It reports false if the event cannot be encoded.
func (b *bus) payload(rec *record, encoding agent.Encoding) (agent.Payload, bool) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if p := &rec.payloads[encoding]; len(p.Bytes) == 0 && !rec.failed {
		var err error
		if f := b.rt.contain("codec", func() { *p, err = codecs.EncodeEvent(encoding, &rec.Event) }); f != nil {
			err = fmt.Errorf("panic: %v", f.cause)
		}
		if rec.failed = err != nil; rec.failed {
			b.rt.log.Error("an event cannot be encoded, so subscribers get a gap", "event", rec.Name, "error", err)
		}
		b.keep(rec, cap(p.Bytes))
	}
	return rec.payloads[encoding], !rec.failed
}
