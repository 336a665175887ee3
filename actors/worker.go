package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/actors/internal/mailbox"
	"github.com/agentsurface/agentsurface/internal/fault"
)

// A worker runs requests for its parent, the host, the pool or keys, until that has no more. It is the one actor that
// may block. It keeps nothing between requests, so a restart loses nothing.
type worker struct {
	rt       *Runtime
	run      execution
	finished finished
}

func spawnWorker(ctx actor.Context, rt *Runtime) *actor.PID {
	return ctx.SpawnPrefix(rt.props(&worker{rt: rt}, actor.WithDispatcher(mailbox.Dispatcher{})), "worker")
}

func (w *worker) Receive(ctx actor.Context) {
	defer escalate("worker")
	if m, ok := ctx.Message().(*job); ok {
		for r := m.request; r != nil; {
			r = w.work(ctx, r)
		}
	}
}

func (w *worker) work(ctx actor.Context, r *request) (next *request) {
	w.run, w.finished = execution{request: r}, finished{request: r, worker: ctx.Self()}
	defer func() { // also if the action ends this goroutine
		w.finished.took = w.run.took
		reply := r.newReplied(w.run.reply) // counted before the pool decides what starts next
		ctx.Send(ctx.Parent(), &w.finished)
		if reply != nil {
			r.link.send(reply)
		}
		next = w.finished.next
		w.run, w.finished = execution{}, finished{}
	}()
	w.run.run()
	w.rt.inject.Check(fault.Worker, "")
	w.finished.wantsNext = true
	return nil
}
