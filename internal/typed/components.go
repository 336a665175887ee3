package typed

// Named schemas, for the documents from which clients are generated.

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// Components gathers the schemas that OpenAPI and AsyncAPI keep under components.schemas: one for each named struct
// and each type that holds itself. The zero value is ready to use.
//
// What is accepted differs from what is produced, so a type that travels both ways has two schemas. The one that is
// asked for first has the type's name, and the other ends in Input or Output.
type Components struct {
	// Schemas holds them by name.
	Schemas map[string]json.RawMessage

	names map[component]string
	// direct lists the components that each one refers to with no object between.
	direct map[string][]string
}

// A component is a type in one direction, or a part of a hand-written schema.
type component struct {
	typ             reflect.Type
	direction       Direction
	schema, pointer string
}

const componentsPath = "#/components/schemas/"

// Schema returns the type's schema, which refers to the components that it adds.
func (c *Components) Schema(p *Plan, direction Direction) json.RawMessage {
	s := c.newSchemer(direction)
	s.schema(p.direct(), nil, nil)
	return s.Close()
}

// Adopt returns a hand-written schema with its references to itself turned into components, since inside a larger
// document they would point elsewhere. name is for the schema as a whole, if it is referred to.
func (c *Components) Adopt(schema json.RawMessage, name string) json.RawMessage {
	s := c.newSchemer(Input)
	s.written(&source{text: schema, name: name}, agent.Payload{Bytes: schema})
	return s.Close()
}

func (c *Components) newSchemer(direction Direction) *schemer {
	return &schemer{Writer: value.NewWriter(nil, agent.JSON), direction: direction, components: c}
}

// refer writes the reference to a component, unless that would close a cycle with no object on it, as in a list of
// such lists. The TypeScript that is generated for one does not compile, so there the schema allows any value.
func (s *schemer) refer(g *value.Group, key component, name string, members func(*schemer, *value.Group)) {
	c := s.components
	name = c.define(key, name, members)
	if s.within != "" {
		if c.leadsTo(name, s.within, map[string]bool{}) {
			return
		}
		c.direct[s.within] = append(c.direct[s.within], name)
	}
	s.text(g, "$ref", componentsPath+name)
}

func (c *Components) leadsTo(from, to string, seen map[string]bool) bool {
	seen[from] = true
	return from == to || slices.ContainsFunc(c.direct[from], func(next string) bool { return !seen[next] && c.leadsTo(next, to, seen) })
}

// apart notes, until leave is called, that what is written lies in an object, or is no part of a generated type.
func (s *schemer) apart() (leave func()) {
	within := s.within
	s.within = ""
	return func() { s.within = within }
}

// define returns a component's name. The first time, it has members write the component's schema.
func (c *Components) define(key component, name string, members func(*schemer, *value.Group)) string {
	if known, ok := c.names[key]; ok {
		return known
	}
	if c.names == nil {
		c.names, c.direct, c.Schemas = map[component]string{}, map[string][]string{}, map[string]json.RawMessage{}
	}
	name = componentName(name)
	if other, ok := c.names[component{typ: key.typ, direction: !key.direction}]; ok {
		name = other + map[Direction]string{Input: "Input", Output: "Output"}[key.direction]
	}
	for base, n := name, 2; c.Schemas[name] != nil; n++ {
		name = base + strconv.Itoa(n)
	}
	c.names[key], c.Schemas[name] = name, emptyObject
	s := c.newSchemer(key.direction)
	s.within = name
	g := s.OpenObject()
	members(s, &g)
	s.End(&g)
	c.Schemas[name] = s.Close()
	return name
}

var (
	packageQualifier = regexp.MustCompile(`[^\[\],*]*\.`)
	nameWord         = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)
)

// componentName makes an identifier that any generator can use: page[example.com/shop.order] becomes PageOrder.
func componentName(name string) string {
	var out strings.Builder
	for _, word := range nameWord.FindAllString(packageQualifier.ReplaceAllString(name, ""), -1) {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if out.Len() == 0 {
		return "Type"
	}
	return out.String()
}
