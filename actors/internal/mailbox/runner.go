package mailbox

import (
	"sync"

	"github.com/agentsurface/agentsurface/internal/stack"
)

// A Runner runs tasks on as few goroutines as it can. An event wakes every subscriber, and a goroutine for each would
// cost a tenth of its delivery. So a goroutine goes on to the next task that waits. It first makes sure that another
// is about to start, which takes over the rest if this one blocks: a slow task delays no other.
type Runner struct {
	mu       sync.Mutex
	tasks    queue
	starting bool // a goroutine has been started, and has not yet looked at the queue
}

// A Task is a piece of work that may block.
type Task interface{ Run() }

// Go has the task run soon. It never blocks.
func (r *Runner) Go(task Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks.push(task)
	r.ensureSpare()
}

func (r *Runner) ensureSpare() {
	if !r.starting && r.tasks.len() > 0 {
		r.starting = true
		go r.work()
	}
}

func (r *Runner) work() {
	r.mu.Lock()
	r.starting = false
	for first := true; r.tasks.len() > 0; first = false {
		task := r.tasks.pop().(Task)
		r.ensureSpare()
		r.mu.Unlock()
		if first {
			stack.Grow()
		}
		task.Run()
		r.mu.Lock()
	}
	r.mu.Unlock()
}

// Dispatcher is an actor.Dispatcher for actors that make deep calls. Like the library's, it starts a goroutine for each run.
type Dispatcher struct{}

// Schedule implements actor.Dispatcher.
func (Dispatcher) Schedule(run func()) {
	go func() {
		stack.Grow()
		run()
	}()
}

// Throughput implements actor.Dispatcher. The mailbox does not ask.
func (Dispatcher) Throughput() int { return 0 }
