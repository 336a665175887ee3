package actors

import "sync"

// The lists that a request can be in at once. It carries the links, so that joining one allocates nothing and an
// expired request leaves in constant time.
const (
	inLive    = iota // its connection's requests that await a reply
	inBacklog        // of those, the ones not admitted yet
	inOrder          // of those, the ones answered in order
	inLane           // the queue of a lane
	listKinds
)

type links struct {
	prev, next *request
	member     bool
}

// A list is a queue of requests.
type list struct {
	kind       int
	head, tail *request
	len        int
}

func (l *list) push(r *request) {
	r.links[l.kind] = links{prev: l.tail, member: true}
	if l.tail != nil {
		l.tail.links[l.kind].next = r
	} else {
		l.head = r
	}
	l.tail = r
	l.len++
}

// remove takes r out, and reports whether it was in.
func (l *list) remove(r *request) bool {
	at := r.links[l.kind]
	if !at.member {
		return false
	}
	if at.prev != nil {
		at.prev.links[l.kind].next = at.next
	} else {
		l.head = at.next
	}
	if at.next != nil {
		at.next.links[l.kind].prev = at.prev
	} else {
		l.tail = at.prev
	}
	r.links[l.kind] = links{}
	l.len--
	return true
}

// all yields the requests in order. The one yielded may be removed.
func (l *list) all(yield func(*request) bool) {
	for r := l.head; r != nil; {
		next := r.links[l.kind].next
		if !yield(r) {
			return
		}
		r = next
	}
}

// A buffer holds encoded frames on their way out. An idle connection holds none.
type buffer struct {
	bytes    []byte
	borrowed bool // the bytes are an event's, shared with other connections
}

const (
	// Large buffers are pooled apart, so that a stalled subscriber's few bytes never pin one.
	largeBuffer = 128 << 10
	// hugeBuffer is too rare to be worth keeping.
	hugeBuffer = 16 << 20
)

var smallBuffers, largeBuffers sync.Pool

func newBuffer(expected int) *buffer {
	pool := &smallBuffers
	if expected > largeBuffer {
		pool = &largeBuffers
	}
	if b, ok := pool.Get().(*buffer); ok {
		return b
	}
	return &buffer{bytes: make([]byte, 0, min(max(expected+expected/8, 512), hugeBuffer))}
}

func (b *buffer) release() {
	b.bytes = b.bytes[:0]
	switch {
	case b.borrowed || cap(b.bytes) > hugeBuffer:
	case cap(b.bytes) > largeBuffer:
		largeBuffers.Put(b)
	default:
		smallBuffers.Put(b)
	}
}
