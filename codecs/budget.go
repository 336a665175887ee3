package codecs

import (
	"fmt"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/agent"
)

// A Budget counts the bytes that all of a surface's connections hold, against Limits.BufferedBytes.
// A nil Budget allows everything.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a Budget of so many bytes.
func NewBudget(limit int) *Budget { return &Budget{limit: int64(limit)} }

// Take reserves n bytes if they fit.
func (b *Budget) Take(n int) bool {
	if b != nil && b.used.Add(int64(n)) > b.limit {
		b.used.Add(-int64(n))
		return false
	}
	return true
}

// Add counts n bytes whether or not they fit. A negative n gives bytes back.
func (b *Budget) Add(n int) {
	if b != nil && n != 0 {
		b.used.Add(int64(n))
	}
}

// Used returns the bytes held now.
func (b *Budget) Used() int64 { return b.used.Load() }

// Spent reports whether nothing is left.
func (b *Budget) Spent() bool { return b.used.Load() >= b.limit }

// Refusal returns the error for what did not fit.
func (b *Budget) Refusal() *agent.Error {
	return agent.Errorf(agent.CodeResourceExhausted, agent.ReasonOverloaded,
		"the surface is at its limit of %s for all clients together (BufferedBytes); try again shortly", byteSize(int(b.limit)))
}

// TooLarge returns the error for a message over the limit.
func TooLarge(limit int) *agent.Error {
	return agent.Errorf(agent.CodeResourceExhausted, agent.ReasonTooLarge,
		"the message is over the limit of %s (MessageBytes); split it into smaller ones", byteSize(limit))
}

func byteSize(n int) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB, %d bytes", n>>20, n)
	}
	return fmt.Sprintf("%d bytes", n)
}
