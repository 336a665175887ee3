// Package fault lets the chaos run make the runtime panic at its supervised points. An application cannot reach it:
// the injector travels in the context given to attach, under a key that only this module knows.
package fault

import "context"

// A Point is a place where a fault can be injected.
type Point int

// The points, one for each part that the runtime promises to contain.
const (
	Decode Point = iota
	Encode
	Connection
	Writer
	Listener
	Worker
	Host
	Bus
	Points // how many there are
)

func (p Point) String() string {
	return [...]string{"decode", "encode", "connection", "writer", "listener", "worker", "host", "bus"}[p]
}

// An Injector says whether to fail now. Transport is empty at points that belong to none. Nil never fails.
type Injector func(point Point, transport string) bool

// Check panics if the injector says so.
func (inject Injector) Check(point Point, transport string) {
	if inject != nil && inject(point, transport) {
		panic("injected fault: " + point.String())
	}
}

type key struct{}

// With returns a context that carries inject.
func With(ctx context.Context, inject Injector) context.Context {
	return context.WithValue(ctx, key{}, inject)
}

// From returns the context's injector, or nil.
func From(ctx context.Context) Injector {
	inject, _ := ctx.Value(key{}).(Injector)
	return inject
}
