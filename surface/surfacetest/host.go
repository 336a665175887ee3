package surfacetest

import (
	"context"
	"slices"
	"sync"

	"github.com/agentsurface/agentsurface/agent"
)

// A Host is a fake application, for testing what drives one. It records the commands that reach it.
// Set its fields before attaching it.
type Host struct {
	// Identity is its hello. The surface's id defaults to "fake".
	Identity agent.Hello
	// Offers are its actions.
	Offers []agent.Action
	// State is its snapshot.
	State agent.Snapshot
	// Answer, if set, performs its commands. Otherwise each action that it offers succeeds, with its arguments as data.
	Answer func(context.Context, agent.Command) (agent.Result, error)

	mu        sync.Mutex
	commands  []agent.Command
	listeners []*func(agent.Event)
}

// Hello implements agent.Host.
func (h *Host) Hello() agent.Hello {
	hello := h.Identity
	if hello.SurfaceID == "" {
		hello.SurfaceID = "fake"
	}
	return hello
}

// Snapshot implements agent.Host.
func (h *Host) Snapshot(context.Context) (agent.Snapshot, error) { return h.State, nil }

// Actions implements agent.Host.
func (h *Host) Actions() []agent.Action { return h.Offers }

// Execute implements agent.Host.
func (h *Host) Execute(ctx context.Context, cmd agent.Command) (agent.Result, error) {
	h.mu.Lock()
	h.commands = append(h.commands, cmd)
	h.mu.Unlock()
	if h.Answer != nil {
		return h.Answer(ctx, cmd)
	}
	if !slices.ContainsFunc(h.Offers, func(a agent.Action) bool { return a.ID == cmd.ActionID }) {
		return agent.Result{}, agent.Errorf(agent.CodeNotFound, agent.ReasonUnknownAction, "there is no action %q", cmd.ActionID)
	}
	return agent.Result{Data: cmd.Arguments}, nil
}

// Subscribe implements agent.Host.
func (h *Host) Subscribe(emit func(agent.Event)) (cancel func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners = append(h.listeners, &emit)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.listeners = slices.DeleteFunc(h.listeners, func(other *func(agent.Event)) bool { return other == &emit })
	}
}

// Emit publishes an event.
func (h *Host) Emit(event agent.Event) {
	h.mu.Lock()
	listeners := slices.Clone(h.listeners)
	h.mu.Unlock()
	for _, emit := range listeners {
		(*emit)(event)
	}
}

// Commands returns the commands that have reached it, oldest first.
func (h *Host) Commands() []agent.Command {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.commands)
}
