// Package arguments gives an action its parameters, and tells the caller of any that the action does not have.
// A call that has none pays nothing for that.
package arguments

import (
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/internal/typed"
	"github.com/agentsurface/agentsurface/internal/value"
)

// A Noticer is an agent.Input that knows which of its arguments were unknown.
type Noticer interface {
	UnknownArguments() []typed.Unknown
}

// A Verifier is an agent.Input whose action accepts, without a warning, only one well-formed value.
type Verifier interface {
	// Nesting returns how many arrays and objects can be open at once in such a value. It is beyond any limit
	// unless the action's Bind is the one that made the Input, and can be tried on a guess without any effect.
	Nesting(of *agent.Action) int
}

// A Binder decodes and checks the parameters of one action.
type Binder struct {
	bind    func(agent.Payload, bool) (agent.Input, error)
	checker *typed.Checker // unless the action binds its own parameters
	// extensible says that the output schema lets a result have a list of warnings.
	extensible bool
	action     string
	logged     atomic.Bool
}

// NewBinder returns the Binder of an action. Its error is about the action's InputSchema.
func NewBinder(a *agent.Action) (b *Binder, err error) {
	b = &Binder{action: a.ID, bind: a.Bind, extensible: allowsWarnings(a.OutputSchema)}
	if a.Bind == nil {
		b.checker, err = typed.NewChecker(a.InputSchema)
	}
	return b, err
}

// Bind sets the command's Input or Arguments. If there are warnings, pass the call's outcome through Warn.
func (b *Binder) Bind(cmd *agent.Command, params agent.Payload, lenient bool) (warnings []string, refusal *agent.Error) {
	var unknown []typed.Unknown
	fate := " It was ignored."
	if b.bind == nil {
		fate = " It may have been ignored." // the host is given it
		cmd.Arguments, unknown, refusal = b.checker.Check(params, lenient)
		if cmd.Params != nil { // the bag of agent.command is open: hosts read from it what no schema lists
			return nil, refusal
		}
	} else {
		var err error
		if cmd.Input, err = b.bind(params, lenient); err != nil {
			return nil, agent.AsError(err)
		}
		if noticer, ok := cmd.Input.(Noticer); ok {
			unknown = noticer.UnknownArguments()
		}
	}
	for _, u := range unknown {
		warnings = append(warnings, u.String()+fate)
	}
	return warnings, refusal
}

// member is where a result lists its warnings.
const member = "warnings"

// Warn adds warnings to the outcome of a call: to an error's message; to the result's prose; and to its data, if that
// is an object which can take them and still fit its schema. Some transports have no other place for them, so the
// first time that it cannot, they are also logged.
func (b *Binder) Warn(log *slog.Logger, warnings []string, result agent.Result, err error) (agent.Result, error) {
	if errors.Is(err, agent.ErrHandOff) {
		return result, err
	}
	if refusal := agent.AsError(err); refusal != nil {
		warned := agent.Errorf(refusal.Code, refusal.Reason, "%w", err)
		warned.Message, warned.Field, warned.Started = appendLines(refusal.Message, warnings), refusal.Field, refusal.Started
		return result, warned
	}
	data, err := codecs.Encode(agent.JSON, result.Data)
	if err != nil {
		return result, nil // the reply reports it, in the same words as for any call
	}
	result.Message = codecs.Prose(result.Message, result.Data)
	if b.extensible && takesWarnings(result.Data, data) {
		result.Data = &typed.Extended{Object: result.Data, Member: member, Texts: warnings}
		if result.Message != "" { // or else its text is its data
			result.Message = appendLines(result.Message, warnings)
		}
		return result, nil
	}
	if !b.logged.Swap(true) {
		log.Warn("a call had unknown arguments, and its result has no place to say so", "action", b.action, "warnings", warnings)
	}
	if result.Message == "" && result.Data != nil {
		result.Message = textOf(data)
	}
	result.Message = appendLines(result.Message, warnings)
	return result, nil
}

// label starts a warning's line in a text.
const label = "Warning: "

// Beside returns the warnings of a reply whose result could not take them, for a transport to send beside it. They are
// found in its text, which outlasts a retry or a trip through a cluster.
func Beside(f *agent.Frame) (warnings []string) {
	if _, taken := f.Value.(*typed.Extended); taken {
		return nil
	}
	for line := range strings.Lines(f.Text) {
		if strings.HasPrefix(line, label+typed.UnknownPrefix) {
			warnings = append(warnings, strings.TrimSpace(line[len(label):]))
		}
	}
	return warnings
}

// AppendBeside appends those warnings, if there are any, as a member of an open JSON object.
func AppendBeside(dst []byte, f *agent.Frame) []byte {
	if warnings := Beside(f); warnings != nil {
		dst, _ = codecs.Append(append(dst, `,"`+member+`":`...), agent.JSON, warnings) // strings always encode
	}
	return dst
}

// appendLines adds the warnings that the text lacks. It has them already if another member of a cluster ran the call.
func appendLines(text string, warnings []string) string {
	for _, warning := range warnings {
		if !strings.Contains(text, warning) {
			text += "\n" + label + warning
		}
	}
	return strings.TrimPrefix(text, "\n")
}

func textOf(data agent.Payload) string {
	if text, ok := value.StringOf(data); ok {
		return text
	}
	return string(data.Bytes)
}

// takesWarnings reports whether a result is a record, whose own warnings, if any, are a list of strings.
func takesWarnings(data any, encoded agent.Payload) bool {
	v := reflect.Indirect(reflect.ValueOf(data))
	if value.KindOf(encoded) != value.Object || v.Kind() == reflect.Map && v.Type().Elem().Kind() != reflect.Interface {
		return false
	}
	own := value.Member(encoded, member)
	return len(own.Bytes) == 0 || codecs.Decode(own, new([]string)) == nil
}

// allowsWarnings reports whether a schema, which may be nil, is sure to allow a list of strings under that name.
func allowsWarnings(schema json.RawMessage) bool {
	listed, closed := false, false
	for keyword, content := range value.Members(agent.Payload{Bytes: schema}) {
		switch keyword {
		case "type", "required", "title", "description", "examples", "$schema", "$id", "$defs":
		case "additionalProperties":
			closed = string(content.Bytes) != "true"
		case "properties":
			own := value.Member(content, member)
			listed = len(own.Bytes) > 0
			if listed && !isListOfText(own) {
				return false
			}
		default:
			return false
		}
	}
	return listed || !closed
}

func isListOfText(schema agent.Payload) bool {
	for keyword, content := range value.Members(schema) {
		text, _ := value.StringOf(content)
		var items map[string]any
		switch {
		case keyword == "description", keyword == "title", keyword == "type" && text == "array":
		case keyword == "items" && codecs.Decode(content, &items) == nil && len(items) == 1 && items["type"] == "string":
		default:
			return false
		}
	}
	return true
}
