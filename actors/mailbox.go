package actors

// The mailbox of an actor that runs inline. It keeps the library's guarantees: one message at a time, system messages
// first, none of the user's while suspended, and a panic goes to the supervisor. But a message to an idle actor is a
// plain call, where the library's mailbox would queue it, allocate, and take it out again.

import (
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// inlineProps describes an actor that runs on the goroutine that sends to it.
func inlineProps(receive actor.ReceiveFunc) *actor.Props {
	return actor.PropsFromFunc(receive, actor.WithDispatcher(inline), actor.WithMailbox(func() actor.Mailbox { return new(mailbox) }))
}

const (
	vacant   int32 = iota // nobody is running the actor, and nothing waits
	occupied              // a sender is running it, and nothing waits
	queued                // a sender is running it, and must look at the queues before it leaves
	halted                // it is suspended, and nobody is running it
)

type mailbox struct {
	invoker actor.MessageInvoker
	state   atomic.Int32 // it changes without the lock only between vacant and occupied

	mu           sync.Mutex
	system, user []any
	suspended    bool
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.user)
}

func (m *mailbox) PostSystemMessage(message any) { m.post(&m.system, message) }

func (m *mailbox) PostUserMessage(message any) {
	if !m.state.CompareAndSwap(vacant, occupied) {
		m.post(&m.user, message)
		return
	}
	if m.invoke(message, false); !m.state.CompareAndSwap(occupied, vacant) {
		m.drain()
	}
}

func (m *mailbox) post(queue *[]any, message any) {
	m.mu.Lock()
	*queue = append(*queue, message)
	before := m.state.Swap(queued)
	m.mu.Unlock()
	if before == vacant || before == halted {
		m.drain()
	}
}

func (m *mailbox) drain() {
	for message, system := m.next(); message != nil; message, system = m.next() {
		m.invoke(message, system)
	}
}

// next takes a message that may run. If there is none, the caller has left the actor.
func (m *mailbox) next() (message any, system bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.system) > 0 {
		switch message = shift(&m.system); message.(type) {
		case *actor.SuspendMailbox:
			m.suspended = true
		case *actor.ResumeMailbox:
			m.suspended = false
		default:
			return message, true
		}
	}
	switch {
	case m.suspended:
		m.state.Store(halted)
	case len(m.user) > 0:
		return shift(&m.user), false
	default:
		m.state.Store(vacant)
	}
	return nil, false
}

func shift[T any](queue *[]T) (first T) {
	first, (*queue)[0] = (*queue)[0], first
	*queue = (*queue)[1:]
	return first
}

func (m *mailbox) invoke(message any, system bool) {
	defer func() {
		if cause := recover(); cause != nil {
			m.invoker.EscalateFailure(cause, message)
		}
	}()
	if system {
		m.invoker.InvokeSystemMessage(message)
	} else {
		m.invoker.InvokeUserMessage(message)
	}
}
