package typed

// Schemas keep to what every MCP client accepts: one string for each type, items on every array, no $ref and no
// boolean schema. Properties are in the order of the struct's fields.

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// A Schemer is a type that states its own schema, because it has its own MarshalJSON.
type Schemer interface {
	JSONSchema() json.RawMessage
}

// Direction says whether a schema describes what is accepted or what is produced.
type Direction bool

// The directions. A pointer is optional in an input, and may be null in an output.
const (
	Input  Direction = false
	Output Direction = true
)

// anyValue is the branches of a schema that allows everything, spelled out because clients distrust an empty one.
// For the same reason the items have a keyword that constrains nothing.
const anyValue = `[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"null"},{"type":"object"},` +
	`{"type":"array","items":{"minProperties":0}}]`

// Schema returns the type's JSON Schema. A pointer at the root counts as what it points to.
func (p *Plan) Schema(direction Direction) json.RawMessage {
	s := schemer{Writer: value.NewWriter(nil, agent.JSON), direction: direction}
	s.schema(p.direct(), nil, nil)
	return s.Close()
}

type schemer struct {
	*value.Writer
	direction Direction
	open      []*Plan // the groups being described, to cut recursion
}

func (s *schemer) text(g *value.Group, key, text string) {
	s.Key(g, key)
	s.String(text)
}

func (s *schemer) raw(g *value.Group, key string, text []byte) {
	s.Key(g, key)
	_ = s.Copy(agent.Payload{Bytes: text}) // ours, or checked when the plan was compiled
}

func (s *schemer) bound(g *value.Group, key string, n *float64) {
	if n != nil {
		s.Key(g, key)
		s.Raw([]byte(formatNumber(*n)))
	}
}

// schema writes one schema object. f, if set, adds a field's annotations.
func (s *schemer) schema(p *Plan, r *rules, f *field) {
	g := s.OpenObject()
	if p.form == formPointer && s.direction == Output && (f == nil || !f.omitEmpty && !f.omitZero) {
		s.Key(&g, "anyOf")
		s.Raw([]byte("["))
		s.schema(p.direct(), r, nil)
		s.Raw([]byte(`,{"type":"null"}]`))
	} else {
		s.members(&g, p.direct(), r)
	}
	if f != nil && f.description != "" {
		s.text(&g, "description", f.description)
	}
	if f != nil && f.fallback != nil {
		s.raw(&g, "default", f.fallback)
	}
	if f != nil && f.example != nil {
		s.raw(&g, "examples", slices.Concat([]byte("["), f.example, []byte("]")))
	}
	s.End(&g)
}

func (s *schemer) members(g *value.Group, p *Plan, r *rules) {
	if own, ok := reflect.New(p.typ).Interface().(Schemer); ok && json.Valid(own.JSONSchema()) {
		reader := value.NewReader(agent.Payload{Bytes: own.JSONSchema()}, value.MaxNesting)
		defer reader.Close()
		if reader.Kind() == value.Object {
			for l := reader.Open(); reader.Next(&l); {
				s.raw(g, string(reader.Key()), reader.Skip().Bytes)
			}
			return
		}
	}
	if r == nil || s.direction == Output && r.enum == nil { // only an input's bounds are enforced
		r = &rules{}
	}
	switch p.form {
	case formBool:
		s.text(g, "type", "boolean")
	case formInt, formUint, formFloat:
		s.number(g, p, r)
	case formString, formText, formInstant:
		s.text(g, "type", "string")
		if p.form == formInstant || p.typ == reflect.TypeFor[time.Time]() {
			s.text(g, "format", "date-time")
		}
		s.bound(g, "minLength", r.minLength)
		s.enum(g, r, s.String)
	case formBytes:
		s.text(g, "type", "string")
		s.text(g, "contentEncoding", "base64")
	case formList, formMap, formStruct:
		s.group(g, p, r)
	default:
		s.raw(g, "anyOf", []byte(anyValue))
	}
}

func (s *schemer) number(g *value.Group, p *Plan, r *rules) {
	if p.form == formFloat {
		s.text(g, "type", "number")
	} else {
		s.text(g, "type", "integer")
	}
	minimum := r.minimum
	if minimum == nil && p.form == formUint {
		minimum = new(0.0)
	}
	s.bound(g, "minimum", minimum)
	s.bound(g, "exclusiveMinimum", r.exclusiveMinimum)
	s.bound(g, "maximum", r.maximum)
	s.enum(g, r, func(choice string) { s.Raw([]byte(choice)) })
}

func (s *schemer) enum(g *value.Group, r *rules, write func(string)) {
	if r.enum == nil {
		return
	}
	s.Key(g, "enum")
	list := s.OpenArray(-1)
	for _, choice := range r.enum {
		s.Element(&list)
		write(choice)
	}
	s.End(&list)
}

func (s *schemer) group(g *value.Group, p *Plan, r *rules) {
	recursive := slices.Contains(s.open, p)
	s.open = append(s.open, p)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	if p.form == formList {
		s.text(g, "type", "array")
		if s.Key(g, "items"); recursive && p.leaf().form != formStruct {
			s.Raw([]byte(`{"anyOf":` + anyValue + `}`))
		} else {
			s.schema(p.elem, r.forElements(), nil)
		}
		least, most := r.minItems, r.maxItems
		if p.typ.Kind() == reflect.Array {
			least = new(float64(p.typ.Len()))
			most = least
		}
		s.bound(g, "minItems", least)
		s.bound(g, "maxItems", most)
		return
	}
	s.text(g, "type", "object")
	switch {
	case recursive:
	case p.form == formStruct:
		s.properties(g, p)
	case p.elem.form != formAny:
		s.Key(g, "additionalProperties")
		s.schema(p.elem, nil, nil)
	}
}

func (s *schemer) properties(g *value.Group, p *Plan) {
	s.Key(g, "properties")
	properties := s.OpenObject()
	var required []string
	for i := range p.fields {
		f := &p.fields[i]
		s.Key(&properties, f.name)
		s.schema(f.plan, f.rules, f)
		if s.direction == Input && f.required || s.direction == Output && f.alwaysWritten(p.typ) {
			required = append(required, f.name)
		}
	}
	s.End(&properties)
	if required != nil {
		names, _ := Append(nil, agent.JSON, required)
		s.raw(g, "required", names)
	}
}

func (f *field) alwaysWritten(owner reflect.Type) bool {
	_, err := reflect.Zero(owner).FieldByIndexErr(f.index) // fails behind an embedded pointer
	return err == nil && !f.omitEmpty && !f.omitZero
}

// An Outline is the part of a JSON Schema that examples, hints and coercion need.
type Outline struct {
	Type             any                 `json:"type"`
	Format           string              `json:"format"`
	Description      string              `json:"description"`
	Encoding         string              `json:"contentEncoding"`
	Properties       map[string]*Outline `json:"-"`
	Order            []string            `json:"-"` // of the properties
	Items            *Outline            `json:"-"`
	Required         []string            `json:"required"`
	Enum             []any               `json:"enum"`
	Examples         []any               `json:"examples"`
	Default          any                 `json:"default"`
	Minimum          *float64            `json:"minimum"`
	Maximum          *float64            `json:"maximum"`
	ExclusiveMinimum *float64            `json:"exclusiveMinimum"`
	MinItems         int                 `json:"minItems"`
}

// OutlineOf reads a schema, ignoring whatever it does not understand.
func OutlineOf(schema []byte) *Outline {
	o := new(Outline)
	_ = json.Unmarshal(schema, o) // a keyword of an unexpected type leaves its field empty
	for key, member := range value.Members(agent.Payload{Bytes: schema}) {
		switch key {
		case "items":
			o.Items = OutlineOf(member.Bytes)
		case "properties":
			o.Properties = map[string]*Outline{}
			for name, property := range value.Members(member) {
				o.Properties[name], o.Order = OutlineOf(property.Bytes), append(o.Order, name)
			}
		}
	}
	return o
}

// Example returns JSON that fits the schema: its required members, and the one named also.
func (o *Outline) Example(also string) []byte {
	w := value.NewWriter(nil, agent.JSON)
	o.example(w, also)
	return w.Close()
}

func (o *Outline) example(w *value.Writer, also string) {
	const longestList = 16
	given := slices.Concat(o.Examples, []any{o.Default}, o.Enum)
	if i := slices.IndexFunc(given, func(x any) bool { return x != nil }); i >= 0 {
		_ = encodeDynamic(w, reflect.ValueOf(given[i])) // it came from JSON
		return
	}
	switch o.Type {
	case "boolean":
		w.Bool(true)
	case "integer", "number":
		n := 1.0
		if o.ExclusiveMinimum != nil {
			n = math.Max(n, *o.ExclusiveMinimum+1)
		}
		if o.Minimum != nil {
			n = math.Max(n, *o.Minimum)
		}
		if o.Maximum != nil {
			n = math.Min(n, *o.Maximum)
		}
		_ = w.Float(n, 64)
	case "array":
		g := w.OpenArray(-1)
		for i := 0; o.Items != nil && i < min(max(o.MinItems, 1), longestList); i++ {
			w.Element(&g)
			o.Items.example(w, "")
		}
		w.End(&g)
	case "object":
		g := w.OpenObject()
		for _, name := range o.Order {
			if name == also || slices.Contains(o.Required, name) {
				w.Key(&g, name)
				o.Properties[name].example(w, "")
			}
		}
		w.End(&g)
	default:
		switch {
		case o.Encoding == "base64":
			w.String("AAAA")
		case o.Format == "date-time":
			w.String("2030-01-31T12:00:00Z")
		default:
			w.String("text")
		}
	}
}
