package surface

// Typed events.

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/typed"
)

// An Emitter publishes the events of one name, whose data is a T.
type Emitter[T any] struct {
	def  *Definition
	name string
}

// Event declares one of the application's own events. The schema of T, which is made as for a result, goes in the
// document and in /asyncapi.json. Subscribers can filter by what either of these methods of T returns:
//
//	EventResource() string // what the event is about, such as an account
//	EventSeverity() agent.Severity
func Event[T any](d *Definition, name, summary string) Emitter[T] {
	t := agent.EventType{Name: name, Summary: summary, Type: reflect.TypeFor[T]()}
	plan, err := planOf[T]()
	d.mu.Lock()
	if err == nil {
		t.Schema = plan.Schema(typed.Output)
		err = cmp.Or(checkEventMethods(t.Type), document.CheckEvent(t, d.hello.EventTypes))
	}
	if err == nil {
		d.hello.EventTypes = append(slices.Clip(d.hello.EventTypes), t)
	} else {
		d.mistakes = append(d.mistakes, fmt.Errorf("event %q: %w", name, err))
	}
	d.mu.Unlock()
	d.Emit(agent.ActionsChanged())
	return Emitter[T]{d, name}
}

// Emit publishes an event on every surface that the definition is attached to. It never blocks. Nothing that data
// points to may change afterwards.
func (e Emitter[T]) Emit(data T) { e.def.Emit(e.Event(data)) }

// Event returns the event that Emit would publish. Pass it to agent.Emit in an action, to give it the call's
// correlation id.
func (e Emitter[T]) Event(data T) agent.Event {
	event := agent.Event{Name: e.name, Data: data}
	if about, ok := event.Data.(resourceEvent); ok {
		event.ResourceID = askEvent(about, resourceEvent.EventResource)
	}
	if ranked, ok := event.Data.(rankedEvent); ok {
		event.Severity = askEvent(ranked, rankedEvent.EventSeverity)
	}
	return event
}

// askEvent calls a method of an event's data. A nil pointer whose method needs a value has no answer.
func askEvent[Data, Answer any](data Data, method func(Data) Answer) Answer {
	if v := reflect.ValueOf(data); v.Kind() == reflect.Pointer && v.IsNil() {
		defer func() { _ = recover() }()
	}
	return method(data)
}

type (
	resourceEvent interface{ EventResource() string }
	rankedEvent   interface{ EventSeverity() agent.Severity }
)

// checkEventMethods refuses methods that Emit would not find, which would leave a subscriber's filter matching nothing.
func checkEventMethods(t reflect.Type) error {
	for _, methods := range []reflect.Type{reflect.TypeFor[resourceEvent](), reflect.TypeFor[rankedEvent]()} {
		if reflect.PointerTo(t).Implements(methods) && !t.Implements(methods) {
			return fmt.Errorf("%s takes a pointer; give it a value receiver, or declare the event as *%s", methods.Method(0).Name, t)
		}
	}
	return nil
}
