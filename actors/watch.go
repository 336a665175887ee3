package actors

// A watch is a filter and a position in the bus's ring. One opened on a stream is pushed to it and ends with it; one
// opened by an exchange is polled, and ends when it is forgotten. A watch that falls off the ring gets agent.gap and
// is then closed with the reason "overflow", which is what existing clients understand.

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/internal/typed"
)

const (
	// The contract's defaults.
	defaultReplay = 32
	defaultPoll   = 16
	pollWait      = 2 * time.Second
	// pollBytes ends a poll's answer early, however many events it asked for.
	pollBytes = 1 << 20
	// watchIdle is how long an unpolled watch is safe from being cleared away to make room.
	watchIdle = time.Minute
	// watchText bounds what one watch keeps of its request.
	watchText = 4 << 10
)

var severities = []agent.Severity{agent.Info, agent.Warning, agent.Danger}

func rank(s agent.Severity) int {
	return slices.Index(severities, agent.Severity(strings.ToLower(cmp.Or(string(s), string(agent.Info)))))
}

// A position is how far one reader of a watch has come.
type position struct {
	after  int64
	replay int        // how many more old events it may have
	lost   *agent.Gap // to be told first
}

type watch struct {
	id      string
	filter  *codecs.WatchRequest
	through int64 // events up to this number are replays
	owner   *conn // if it is pushed
	closed  atomic.Bool
	used    atomic.Int64 // the runtime's clock at the last poll
	pushed  position     // belongs to the owner

	mu     sync.Mutex
	polled position
	poller poller // the one poll that may wait
}

type poller chan struct{}

func (p poller) wake() { signal(p) }

type watchTable struct {
	mu   sync.Mutex
	byID map[string]*watch
}

func (t *watchTable) add(rt *Runtime, w *watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[string]*watch{}
	}
	if len(t.byID) >= rt.limits.Watches {
		maps.DeleteFunc(t.byID, func(_ string, old *watch) bool {
			return old.owner == nil && rt.now()-time.Duration(old.used.Load()) > watchIdle
		})
	}
	if len(t.byID) >= rt.limits.Watches {
		return false
	}
	t.byID[w.id] = w
	return true
}

func (t *watchTable) find(id string) *watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

func (t *watchTable) remove(id string) *watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := t.byID[id]
	delete(t.byID, id)
	return w
}

func (w *watch) matches(e *agent.Event) bool {
	f := w.filter
	return (len(f.EventNames) == 0 || slices.Contains(f.EventNames, e.Name)) &&
		(f.CorrelationID == "" || f.CorrelationID == e.CorrelationID) &&
		(f.ResourceID == "" || f.ResourceID == e.ResourceID) &&
		max(rank(e.Severity), 0) >= rank(agent.Severity(f.MinSeverity))
}

// checkFilter returns what is wrong with a watch's request, and gives its event names their proper spelling.
func checkFilter(f *codecs.WatchRequest, known []string) string {
	for i, name := range f.EventNames {
		at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) || strings.EqualFold(k, "agent."+name) })
		if at < 0 {
			return fmt.Sprintf("there is no event %.80q; the events are %s", name, strings.Join(known, ", "))
		}
		f.EventNames[i] = known[at]
	}
	slices.Sort(f.EventNames)
	f.EventNames = slices.Clone(slices.Compact(f.EventNames))
	switch {
	case rank(agent.Severity(f.MinSeverity)) < 0:
		return "minSeverity must be info, warning or danger"
	case len(f.CallbackID)+len(f.CorrelationID)+len(f.ResourceID) > watchText:
		return fmt.Sprintf("a watch's ids must be under %d bytes together", watchText)
	}
	return ""
}

func openWatch(r *request) outcome {
	rt, c, filter := r.rt, r.conn, r.params.(*codecs.WatchRequest)
	out := &codecs.WatchResponse{Sequence: r.slot, CallbackID: filter.CallbackID}
	if out.Error = checkFilter(filter, rt.Document().Events); out.Error != "" {
		return outcome{value: out}
	}
	w := &watch{id: rand.Text(), filter: filter}
	w.used.Store(int64(rt.now()))
	if c.channel != nil && !r.frame.Polled {
		w.owner = c
	}
	oldest, last := rt.bus.span()
	at := position{replay: defaultReplay}
	if filter.ReplayLimit != nil {
		at.replay = max(int(*filter.ReplayLimit), 0)
	}
	if after := filter.AfterEventSequence; after != nil && *after > last {
		out.ReplayTruncated = true // that number is of an earlier run of the application
	} else if after != nil && *after > 0 {
		if at.after = *after; at.after+1 < oldest {
			at.lost = &agent.Gap{From: at.after + 1, To: oldest - 1}
		}
	}
	out.ReplayTruncated = out.ReplayTruncated || at.after+1 < oldest
	at.after, w.through = max(at.after, oldest-1), last
	out.ReplayTruncated = out.ReplayTruncated || w.countReplay(rt.bus, at) > at.replay
	if w.pushed, w.polled = at, at; !rt.watches.add(rt, w) {
		out.Error = fmt.Sprintf("the surface is at its limit of %d watches (Watches); close some with agent.unwatch", rt.limits.Watches)
		return outcome{value: out}
	}
	if w.owner != nil {
		c.watching = append(c.watching, w)
		rt.bus.listen(c, true)
	}
	out.OK, out.WatchID, out.EstablishedThroughSequence = true, w.id, last
	if oldest <= last {
		out.OldestAvailableSequence = &oldest
	}
	return outcome{value: out}
}

// countReplay counts the old events that match, stopping one past the limit.
func (w *watch) countReplay(b *bus, at position) (n int) {
	if at.replay >= int(w.through-at.after) {
		return 0
	}
	var space [eventBatch]*record
	for at.after < w.through && n <= at.replay {
		records, gap := b.read(at.after, space[:0])
		if gap != nil {
			at.after = gap.To
		}
		for _, rec := range records {
			if at.after = rec.Sequence; rec.Sequence <= w.through && w.matches(&rec.Event) {
				n++
			}
		}
	}
	return n
}

func (w *watch) notice(name string, sequence int64, content any) codecs.WatchEvent {
	text, _ := codecs.Append(nil, agent.JSON, content) // numbers and strings
	return codecs.WatchEvent{
		WatchID: w.id, CallbackID: w.filter.CallbackID, EventSequence: sequence, EventName: name,
		OccurredUTC: typed.Instant(time.Now()), PayloadJSON: string(text),
	}
}

// next advances a position past at most so many matching events, and returns them.
func (w *watch) next(rt *Runtime, port *Port, at *position, most, mostBytes int) (events []codecs.WatchEvent, ended bool) {
	gap := func(g agent.Gap) {
		rt.metrics.gaps.WithLabelValues(port.name).Inc()
		events, at.after = append(events, w.notice(agent.EventGap, g.To, g)), max(at.after, g.To)
	}
	end := func(reason string) ([]codecs.WatchEvent, bool) {
		return append(events, w.notice(agent.EventWatchClosed, at.after, map[string]string{"watchId": w.id, "reason": reason})), true
	}
	if w.closed.Load() {
		return end("unwatch")
	}
	if at.lost != nil {
		gap(*at.lost)
		at.lost = nil
	}
	var space [eventBatch]*record
	for last := rt.bus.last.Load(); at.after < last; {
		if at.replay == 0 {
			at.after = max(at.after, w.through)
		}
		records, missed := rt.bus.read(at.after, space[:0])
		if missed != nil {
			if gap(*missed); missed.From > w.through {
				return end("overflow")
			}
		}
		for _, rec := range records {
			if len(events) >= most || mostBytes <= 0 {
				return events, false
			}
			old := rec.Sequence <= w.through
			if at.after = rec.Sequence; !w.matches(&rec.Event) || old && at.replay == 0 {
				continue
			}
			if old {
				at.replay--
			}
			payload, ok := rt.bus.payload(rec, agent.JSON)
			if !ok {
				gap(agent.Gap{From: rec.Sequence, To: rec.Sequence})
				continue
			}
			mostBytes -= len(payload.Bytes)
			events = append(events, codecs.WatchEvent{
				WatchID: w.id, CallbackID: w.filter.CallbackID, EventSequence: rec.Sequence, EventName: rec.Name,
				OccurredUTC: typed.Instant(rec.Time), IsReplay: old, CorrelationID: rec.CorrelationID,
				ResourceID: rec.ResourceID, Severity: string(rec.Severity), PayloadJSON: string(payload.Bytes),
			})
		}
	}
	return events, false
}

// pollWatch waits for a watch's next events. A newer poll of the same watch sends it home empty, so that the polls
// which hold no credit are bounded by the watches.
func pollWatch(r *request) outcome {
	rt, params := r.rt, r.params.(*codecs.NextRequest)
	out := &codecs.NextResponse{Sequence: r.slot, WatchID: params.WatchID}
	w := rt.watches.find(params.WatchID)
	if w == nil {
		out.Error = "there is no such watch; open one with agent.watch, giving afterEventSequence to resume"
		return outcome{value: out}
	}
	out.OK = true
	me := make(poller, 1)
	rt.bus.listen(me, true)
	defer rt.bus.listen(me, false)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.poller.wake()
	w.poller = me
	timer := time.NewTimer(pollWait)
	defer timer.Stop()
	for waited := false; w.poller == me; {
		w.used.Store(int64(rt.now()))
		at, ended := w.polled, false
		out.Events, ended = w.next(rt, r.conn.port, &at, int(cmp.Or(max(params.MaxEvents, 0), defaultPoll)), pollBytes)
		if len(out.Events) > 0 || waited {
			if r.finish(outcome{value: out}, false) { // a poll that was cancelled consumes nothing
				if w.polled = at; ended {
					rt.watches.remove(w.id)
				}
			}
			break
		}
		w.polled = at
		w.mu.Unlock()
		select {
		case <-me:
		case <-timer.C:
			waited = true
		case <-r.Done():
			waited = true
		case <-rt.closing:
			waited = true
		}
		w.mu.Lock()
	}
	return outcome{value: out}
}

func closeWatch(r *request) outcome {
	id := r.params.(*codecs.NextRequest).WatchID
	w := r.rt.watches.remove(id)
	if w != nil {
		w.closed.Store(true)
		if w.owner != nil {
			w.owner.kick()
		}
		go func() { // the connection actor takes no lock that a poll may hold
			w.mu.Lock()
			defer w.mu.Unlock()
			w.poller.wake()
		}()
	}
	return outcome{value: &codecs.UnwatchResponse{Sequence: r.slot, OK: w != nil, WatchID: id}}
}
