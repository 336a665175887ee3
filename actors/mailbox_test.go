package actors

import (
	"slices"
	"sync"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
)

// A diary is an actor with no lock of its own, so the race detector sees two messages that overlap.
type diary struct {
	seen []any
	then func(message any)
}

func (d *diary) InvokeSystemMessage(message any) { d.InvokeUserMessage(message) }
func (d *diary) EscalateFailure(cause, _ any)    { d.seen = append(d.seen, cause) }

func (d *diary) InvokeUserMessage(message any) {
	if d.seen = append(d.seen, message); d.then != nil {
		d.then(message)
	}
}

func TestMailboxOrder(t *testing.T) {
	d := new(diary)
	m := &mailbox{invoker: d}
	d.then = func(message any) {
		if message == "first" {
			m.PostUserMessage("second")
			m.PostSystemMessage(new(actor.SuspendMailbox))
			m.PostSystemMessage("system")
			panic("failure")
		}
	}
	m.PostUserMessage("first")
	m.PostUserMessage("third")
	m.PostSystemMessage("while suspended")
	m.PostSystemMessage(new(actor.ResumeMailbox))
	m.PostUserMessage("last")
	if want := []any{"first", "failure", "system", "while suspended", "second", "third", "last"}; !slices.Equal(d.seen, want) {
		t.Errorf("the actor saw %q, want %q", d.seen, want)
	}
}

func TestMailboxLosesNothing(t *testing.T) {
	const senders, each = 4, 5000
	d := new(diary)
	m := &mailbox{invoker: d}
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for i := range each {
				m.PostUserMessage(i)
			}
		})
	}
	if sending.Wait(); len(d.seen) != senders*each {
		t.Errorf("the actor saw %d messages of %d", len(d.seen), senders*each)
	}
}
