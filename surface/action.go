package surface

// Typed actions. A type is compiled once; after that a call needs one piece of memory, for its parameters and its
// result, which is used again if the call was answered where it was read.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"sync"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/typed"
)

type action struct {
	agent.Action
	enabled func() error
	routeBy func(params any) string
	routes  reflect.Type // the type that routeBy takes
	orders  reflect.Type // the type that OrderBy takes
	costs   reflect.Type // the type that Costs takes
}

func (a *action) disabled() error {
	if a.enabled == nil {
		return nil
	}
	return a.enabled()
}

// An ActionOption describes one action.
type ActionOption func(*action)

// Title gives the action a short label for people.
func Title(text string) ActionOption { return func(a *action) { a.Title = text } }

// ReadOnly promises that the action changes nothing. It is then also Idempotent, runs on a read-only surface, and
// emits no agent.actionResult. Clients may repeat it.
func ReadOnly() ActionOption { return func(a *action) { a.Safety, a.Idempotent = agent.Read, true } }

// Destructive warns that the action cannot be undone.
func Destructive() ActionOption { return func(a *action) { a.Safety = agent.Irreversible } }

// Idempotent promises that repeating the action changes nothing more. Clients may repeat it.
func Idempotent() ActionOption { return func(a *action) { a.Idempotent = true } }

// OpenWorld says that the action reaches beyond the application, to a network say.
func OpenWorld() ActionOption { return func(a *action) { a.OpenWorld = true } }

// NeedsApproval refuses the action unless the request has an approval token. Any token that is not blank passes: it
// makes a client stop and ask, and is no defence against one that lies. An MCP client with elicitation asks its user.
func NeedsApproval() ActionOption { return func(a *action) { a.ApprovalRequired = true } }

// Concurrent runs the action on the worker pool. It must be safe beside every other action.
func Concurrent() ActionOption { return func(a *action) { a.Mode = max(a.Mode, agent.Concurrent) } }

// Quick is Concurrent without the hand-over to a worker, for an action that takes microseconds. One that finds it
// has more to do, while agent.Inline(ctx), returns agent.ErrHandOff and is called again on the pool.
func Quick() ActionOption { return func(a *action) { a.Mode = agent.Quick } }

// Unlisted keeps the action out of the MCP tool list. It can still be called there.
func Unlisted() ActionOption { return func(a *action) { a.Exposure = agent.Unlisted } }

// ToolName gives the action an MCP name other than {surfaceId}_{id}.
func ToolName(name string) ActionOption { return func(a *action) { a.ToolName = name } }

// EnabledWhen disables the action while check returns an error, whose text is the reason given to clients. It is
// called before the action, and where ordinary actions run whenever the actions are listed.
func EnabledWhen(check func() error) ActionOption { return func(a *action) { a.enabled = check } }

// Schemas replaces the schemas that would come from the Go types; either may be nil. It is for an action whose
// parameters are a json.RawMessage or a map, which are then validated against input.
func Schemas(input, output json.RawMessage) ActionOption {
	return func(a *action) { a.InputSchema, a.OutputSchema = input, output }
}

// RefuseUnknownArguments refuses a call that has an argument which its action does not. Without this option the call
// runs, and its answer warns. A host of your own refuses them with "additionalProperties": false in its schemas.
func RefuseUnknownArguments() DefineOption { return func(d *Definition) { d.refuseUnknown = true } }

// RouteBy gives each call a key, which an Interceptor can use to send calls with equal keys to the same place.
// In must be the action's type of parameters.
func RouteBy[In any](key func(In) string) ActionOption {
	return func(a *action) {
		a.routes, a.routeBy = reflect.TypeFor[In](), func(params any) string { return key(*params.(*In)) }
	}
}

// Action defines an action. Its summary is what an agent reads to choose it. Unless an option says otherwise, it
// runs one at a time with the other ordinary actions, and counts as changing the application's state.
//
// In is a struct, a map or a json.RawMessage. Out is anything that encodes, or an agent.Result to be used as it is.
// An error refuses the call: return an *agent.Error to choose its code and reason.
func Action[In, Out any](d *Definition, id, summary string, run func(context.Context, In) (Out, error), options ...ActionOption) {
	t := &typedAction[In, Out]{action: action{Action: agent.Action{ID: id, Summary: summary, Safety: agent.Mutate}}, run: run}
	t.refuseUnknown = d.refuseUnknown
	for _, option := range options {
		option(&t.action)
	}
	d.add(&t.action, t.compile())
}

// Method defines a method of the application's own, such as "arena.reset", beside agent.hello and the rest. The
// document lists it. It is an Action in every other way, but is neither in the action list nor an MCP tool.
func Method[In, Out any](d *Definition, name, summary string, run func(context.Context, In) (Out, error), options ...ActionOption) {
	Action(d, name, summary, run, append([]ActionOption{func(a *action) { a.Exposure = agent.AsMethod }}, options...)...)
}

// Resource defines a document that MCP clients can read at a URI. It is sent as text if its media type is one of text
// and it is UTF-8, and otherwise as bytes.
func Resource(d *Definition, uri, summary, mediaType string, read func(context.Context) ([]byte, error), options ...ActionOption) {
	Action(d, uri, summary, readResource(uri, mediaType, func(ctx context.Context, _ struct{}) ([]byte, error) { return read(ctx) }),
		exposed(agent.AsResource, mediaType, options)...)
}

func planOf[T any]() (*typed.Plan, error) { return typed.For(reflect.TypeFor[T]()) }

type typedAction[In, Out any] struct {
	action
	run           func(context.Context, In) (Out, error)
	input         typed.Decoder[In]
	outline       *typed.Outline
	checker       *typed.Checker // if the schema is not the type's own
	outKind       reflect.Kind
	nesting       int
	refuseUnknown bool
	reusable      bool // no method is given the address of a call's memory to keep
	spareCalls    sync.Pool
}

func (t *typedAction[In, Out]) compile() (err error) {
	in, out := reflect.TypeFor[In](), reflect.TypeFor[Out]()
	if t.input, err = typed.NewDecoder[In](); err != nil {
		return fmt.Errorf("its parameters: %w", err)
	}
	for _, ignored := range t.input.Ignored() {
		slog.Warn(ignored, "action", t.ID)
	}
	raw := in == reflect.TypeFor[json.RawMessage]()
	switch {
	case t.run == nil:
		return errors.New("its function is nil")
	case !raw && !t.input.IsObject():
		return fmt.Errorf("its parameters must be a struct, not %s; use struct{} for none", in)
	case t.routes != nil && t.routes != in:
		return fmt.Errorf("RouteBy takes %s, but its parameters are %s", t.routes, in)
	case t.orders != nil && t.orders != in:
		return fmt.Errorf("OrderBy takes %s, but its parameters are %s", t.orders, in)
	case t.orders != nil && t.costs != nil:
		return errors.New("Costs has no effect with OrderBy, whose calls start in their order; leave one out")
	case t.costs != nil && t.costs != in:
		return fmt.Errorf("the function given to Costs takes %s, but its parameters are %s", t.costs, in)
	case raw || t.InputSchema != nil:
		if t.checker, err = typed.NewChecker(t.InputSchema); err != nil {
			return fmt.Errorf("its input schema: %w", err)
		}
	default:
		t.InputSchema, t.InputType = t.input.Schema(typed.Input), in
	}
	t.outline, t.outKind, t.Bind = typed.OutlineOf(t.InputSchema), out.Kind(), t.bind
	if t.nesting = math.MaxInt; t.checker == nil && !t.input.CallsMethods() {
		t.nesting = t.input.Nesting()
	}
	t.reusable = !t.input.LendsAddress() && !reflect.PointerTo(out).Implements(reflect.TypeFor[agent.Recycler]())
	if out == reflect.TypeFor[agent.Result]() {
		return nil
	}
	output, err := typed.For(out)
	if err != nil {
		return fmt.Errorf("its result: %w", err)
	}
	if t.OutputSchema == nil {
		t.OutputSchema, t.OutputType = output.Schema(typed.Output), out
	}
	return nil
}

func (t *typedAction[In, Out]) bind(params agent.Payload, lenient bool) (agent.Input, error) {
	strictness := typed.Strict
	if lenient {
		strictness = typed.Lenient
	}
	call, _ := t.spareCalls.Get().(*typedCall[In, Out])
	if call == nil {
		call = &typedCall[In, Out]{of: t}
	}
	if t.checker != nil {
		checked, unknown, refusal := t.checker.Check(params, lenient)
		if refusal != nil {
			return nil, refusal
		}
		params, call.unknown = agent.Payload{Bytes: checked, Owned: true}, unknown
	}
	unknown, err := t.input.Decode(params, &call.in, strictness)
	if call.unknown == nil {
		call.unknown = unknown
	}
	if err == nil && call.unknown != nil && t.refuseUnknown {
		err = &typed.FieldError{Path: call.unknown[0].Path, Problem: "is refused"}
	}
	if err != nil {
		return nil, t.outline.Refuse(err, call.unknown)
	}
	return call, nil
}

// An invocation is an action with its parameters.
type invocation interface {
	agent.Input
	action() *action
	run(context.Context) (agent.Result, error)
	newResult() any
	recycle()
}

type typedCall[In, Out any] struct {
	of      *typedAction[In, Out]
	in      In
	out     Out
	unknown []typed.Unknown
}

func (c *typedCall[In, Out]) Params() any     { return &c.in }
func (c *typedCall[In, Out]) action() *action { return &c.of.action }

// UnknownArguments implements arguments.Noticer.
func (c *typedCall[In, Out]) UnknownArguments() []typed.Unknown { return c.unknown }

// Nesting implements arguments.Verifier.
func (c *typedCall[In, Out]) Nesting(of *agent.Action) int {
	if reflect.ValueOf(of.Bind).Pointer() != reflect.ValueOf(c.of.Bind).Pointer() { // a host has wrapped it
		return math.MaxInt
	}
	return c.of.nesting
}

func (c *typedCall[In, Out]) recycle() {
	if t := c.of; t.reusable {
		*c = typedCall[In, Out]{of: t}
		t.spareCalls.Put(c)
	}
}

// RecycleInput takes back the memory of a call that has been answered, and that no interceptor has seen.
func (listedDefinition) RecycleInput(input agent.Input) {
	if call, ok := input.(invocation); ok {
		call.recycle()
	}
}

func (c *typedCall[In, Out]) newResult() any {
	switch out := reflect.TypeFor[Out](); {
	case out == reflect.TypeFor[agent.Result]():
		return new(agent.Payload)
	case out.Kind() == reflect.Pointer:
		return reflect.New(out.Elem()).Interface()
	}
	return new(Out)
}

func (c *typedCall[In, Out]) run(ctx context.Context) (result agent.Result, err error) {
	if c.out, err = c.of.run(ctx, c.in); err != nil {
		return result, err
	}
	result.Data = &c.out
	switch c.of.outKind {
	case reflect.Pointer:
		result.Data = c.out
		if reflect.ValueOf(result.Data).IsNil() {
			return agent.Result{}, agent.Errorf(agent.CodeInternal, agent.ReasonBadResult, "%s returned neither a result nor an error", c.of.ID)
		}
	case reflect.Interface:
		result.Data = c.out
	}
	if whole, ok := result.Data.(*agent.Result); ok {
		return *whole, nil
	}
	return result, nil
}
