// Package outbox holds a connection's encoded frames until they are written. Small ones are merged, so that they share
// a write. Large ones are never copied. An empty outbox holds no buffer.
package outbox

import (
	"slices"
	"sync"

	"github.com/agentsurface/agentsurface/internal/spare"
	"github.com/agentsurface/agentsurface/internal/value"
)

const (
	// mergeBytes is the size up to which copying a frame costs less than a write of its own.
	mergeBytes = 64 << 10
	// Buffers over largeBytes are pooled apart, so that a stalled subscriber's few bytes never pin one.
	largeBytes = 128 << 10
	// Buffers over hugeBytes are too rare to be worth keeping.
	hugeBytes = 16 << 20
	// minBytes holds the usual reply.
	minBytes = 512
)

// A Buffer holds whole frames.
type Buffer struct {
	Bytes []byte
	// Loans are the parts of them that are not in Bytes. GiveBack, if it is set, is called at the release.
	Loans    value.Loans
	GiveBack func()
	shared   bool
}

// Len returns the bytes to write.
func (b *Buffer) Len() int { return len(b.Bytes) + b.Loans.Len() }

var (
	smallBuffers sync.Pool
	largeBuffers spare.Pool[Buffer]
)

// NewBuffer returns an empty buffer, for about so many bytes.
func NewBuffer(expected int) *Buffer {
	var b *Buffer
	if expected > largeBytes {
		b = largeBuffers.Get()
	} else {
		b, _ = smallBuffers.Get().(*Buffer)
	}
	if b != nil {
		return b
	}
	return &Buffer{Bytes: make([]byte, 0, min(max(expected+expected/8, minBytes), hugeBytes))}
}

// Shared returns a buffer of bytes that other connections write too. They are neither changed nor used again.
func Shared(bytes []byte) *Buffer { return &Buffer{Bytes: bytes, shared: true} }

// Owned returns how many bytes are held for this buffer alone.
func (b *Buffer) Owned() int {
	if b.shared {
		return 0
	}
	return b.Len()
}

func (b *Buffer) mergeable() bool { return len(b.Bytes) <= mergeBytes && !b.shared && b.Loans == nil }

// Release gives the buffer up.
func (b *Buffer) Release() {
	if b.GiveBack != nil {
		b.GiveBack()
	}
	b.Bytes, b.Loans, b.GiveBack = b.Bytes[:0], nil, nil
	switch {
	case b.shared || cap(b.Bytes) > hugeBytes:
	case cap(b.Bytes) > largeBytes:
		largeBuffers.Put(b)
	default:
		smallBuffers.Put(b)
	}
}

// An Outbox is a queue of buffers, none of them empty. The zero value is ready to use.
type Outbox struct {
	queue      []*Buffer
	len, owned int
}

// Len returns the bytes that wait.
func (o *Outbox) Len() int { return o.len }

// Owned returns those of them that are not shared.
func (o *Outbox) Owned() int { return o.owned }

// Add takes over a buffer.
func (o *Outbox) Add(b *Buffer) {
	if len(b.Bytes) == 0 || b.mergeable() && o.tail() != nil {
		o.Copy(b.Bytes)
		b.Release()
		return
	}
	o.queue = append(o.queue, b)
	o.len += b.Len()
	o.owned += b.Owned()
}

// Copy adds a copy of some frames.
func (o *Outbox) Copy(frames []byte) {
	if len(frames) == 0 {
		return
	}
	tail := o.tail()
	if tail == nil {
		tail = NewBuffer(0)
		o.queue = append(o.queue, tail)
	}
	tail.Bytes = append(tail.Bytes, frames...)
	o.len += len(frames)
	o.owned += len(frames)
}

// tail returns the last buffer, if more may be merged into it.
func (o *Outbox) tail() *Buffer {
	if len(o.queue) == 0 {
		return nil
	}
	last := o.queue[len(o.queue)-1]
	if !last.mergeable() {
		return nil
	}
	return last
}

// Take removes the next buffer to write. It returns nil if there is none.
func (o *Outbox) Take() *Buffer {
	if len(o.queue) == 0 {
		return nil
	}
	b := o.queue[0]
	o.queue = slices.Delete(o.queue, 0, 1)
	o.len -= b.Len()
	o.owned -= b.Owned()
	return b
}

// Discard releases all that waits.
func (o *Outbox) Discard() {
	for b := o.Take(); b != nil; b = o.Take() {
		b.Release()
	}
}
