// Package spare keeps large buffers between uses.
package spare

import (
	"sync"
	"weak"
)

// A Pool is like a sync.Pool, but any goroutine finds the value that was put last. A sync.Pool hides that one from the other
// Ps, so a client that sends one large call at a time would have a buffer on each, and take turns at their cold memory.
// What is out of use is dropped by the collector, as there. The zero value is ready to use.
type Pool[T any] struct {
	mu     sync.Mutex
	latest weak.Pointer[slot[T]]
	// alive holds the slot while it is in use, and others the values that a later one has displaced.
	alive, others sync.Pool
}

type slot[T any] struct{ value *T }

// Get returns a value that was put, or nil.
func (p *Pool[T]) Get() *T {
	value := p.swap(nil)
	if value == nil {
		value, _ = p.others.Get().(*T)
	}
	return value
}

// Put gives up a value.
func (p *Pool[T]) Put(value *T) {
	if displaced := p.swap(value); displaced != nil {
		p.others.Put(displaced)
	}
}

func (p *Pool[T]) swap(value *T) (old *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.latest.Value()
	if s == nil {
		s = new(slot[T])
		p.latest = weak.Make(s)
	}
	p.alive.Get()
	p.alive.Put(s)
	old, s.value = s.value, value
	return old
}
