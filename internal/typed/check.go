package typed

// Parameters that have a schema but no Go type are coerced and validated here, and every refusal of parameters is
// worded here, so that typed and dynamic actions refuse alike.

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// Refuse words a decoding error for the client: the field, what is required, and a right example.
// The result wraps a FieldError, which tells it from an action's own refusal.
func (o *Outline) Refuse(err error) *agent.Error {
	wrongField, ok := errors.AsType[*FieldError](err)
	if !ok {
		if e, ok := errors.AsType[*agent.Error](err); ok {
			return e
		}
		wrongField = &FieldError{Problem: "is not valid: " + err.Error()}
	}
	message := wrongField.Error() + "."
	if wrongField.Path == "" {
		message = "params " + wrongField.Problem + "."
	}
	if len(o.Required) > 0 {
		message += " Required: " + strings.Join(o.Required, ", ") + "."
	}
	top, _, _ := strings.Cut(strings.ReplaceAll(wrongField.Path, "[", "."), ".")
	if o.Type == "object" {
		message += " Example: " + string(o.Example(top))
	}
	refusal := agent.Errorf(agent.CodeInvalidArgument, agent.ReasonBadRequest, "%w", wrongField)
	refusal.Message, refusal.Field = message, wrongField.Path
	return refusal
}

// A Checker validates parameters against a JSON Schema.
type Checker struct {
	outline  *Outline
	resolved *jsonschema.Resolved // nil accepts any object
}

// NewChecker compiles a schema, which may be nil. It never fetches a remote $ref.
func NewChecker(schema json.RawMessage) (*Checker, error) {
	if len(schema) == 0 {
		return &Checker{outline: &Outline{Type: "object"}}, nil
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(schema, &s); err != nil {
		return nil, err
	}
	if s.Type != "object" {
		return nil, errors.New(`its root must have "type": "object"`)
	}
	resolved, err := s.Resolve(nil)
	return &Checker{outline: OutlineOf(schema), resolved: resolved}, err
}

// Check returns the parameters as a JSON object that is valid against the schema.
func (c *Checker) Check(params agent.Payload, lenient bool) (json.RawMessage, *agent.Error) {
	text, err := c.check(params, lenient)
	if err != nil {
		return nil, c.outline.Refuse(err)
	}
	return text, nil
}

func (c *Checker) check(params agent.Payload, lenient bool) (json.RawMessage, error) {
	if len(params.Bytes) == 0 || value.KindOf(params) == value.Null {
		params = agent.Payload{Bytes: emptyObject}
	}
	if kind := value.KindOf(params); kind != value.Object {
		return nil, wrong("must be an object, not %s", kind)
	}
	text, err := value.Convert(nil, agent.JSON, params)
	if err != nil || c.resolved == nil {
		return text, err
	}
	var tree any
	if err := Unmarshal(agent.Payload{Bytes: text}, &tree); err != nil {
		return nil, err
	}
	if lenient {
		if text, err = Append(text[:0], agent.JSON, c.outline.coerce(tree)); err != nil {
			return nil, err
		}
	}
	for _, name := range c.outline.Required {
		if _, given := tree.(map[string]any)[name]; !given {
			return nil, &FieldError{Path: name, Problem: "is missing"}
		}
	}
	if err := c.resolved.Validate(tree); err != nil {
		return nil, schemaError(err)
	}
	return text, nil
}

var propertyStep = regexp.MustCompile(`/properties/([^/: ]+)`)

// schemaError takes the field and the problem from the validator's chain of "validating PATH: ..." messages.
func schemaError(err error) error {
	const longest = 200 // the validator quotes the whole value
	message := err.Error()
	var names []string
	for strings.HasPrefix(message, "validating ") {
		path, rest, _ := strings.Cut(message, ": ")
		if steps := propertyStep.FindAllStringSubmatch(path, -1); steps != nil {
			names = names[:0]
			for _, step := range steps {
				names = append(names, step[1])
			}
		}
		message = rest
	}
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "..."
	}
	return &FieldError{Path: strings.Join(names, "."), Problem: "does not fit its schema (" + message + ")"}
}

// coerce converts, in place where it can, the strings that spell what the schema wants, and the scalars where it
// wants a string. What it cannot convert it leaves for validation to refuse.
func (o *Outline) coerce(x any) any {
	if o == nil {
		return x
	}
	if text, ok := x.(string); ok && slices.Contains([]any{"integer", "number", "boolean", "array", "object"}, o.Type) {
		var spelled any
		if Unmarshal(agent.Payload{Bytes: Unquote([]byte(text), o.Type == "boolean", o.Type == "array")}, &spelled) == nil {
			x = spelled
		}
	}
	switch x := x.(type) {
	case map[string]any:
		for name, member := range x {
			x[name] = o.Properties[name].coerce(member)
		}
	case []any:
		for i := range x {
			x[i] = o.Items.coerce(x[i])
		}
	case bool, int64, uint64, float64:
		if o.Type == "string" {
			return fmt.Sprint(x)
		}
	}
	return x
}
