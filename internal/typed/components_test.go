package typed

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

type (
	nestedList  []nestedList
	pointerList []*pointerList
	evenList    []oddList
	oddList     []evenList
	mapList     []map[string]mapList
)

func TestComponentsReferToThemselvesOnlyThroughAnObject(t *testing.T) {
	check := func(c *Components, want string) {
		t.Helper()
		text, _ := json.Marshal(c.Schemas)
		if got := strings.ReplaceAll(string(text), componentsPath, ""); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[nestedList]():  `{"NestedList":{"type":"array","items":{}}}`,
		reflect.TypeFor[pointerList](): `{"PointerList":{"type":"array","items":{"anyOf":[{},{"type":"null"}]}}}`,
		reflect.TypeFor[evenList]():    `{"EvenList":{"type":"array","items":{"type":"array","items":{}}}}`,
		reflect.TypeFor[mapList]():     `{"MapList":{"type":"array","items":{"type":"object","additionalProperties":{"$ref":"MapList"}}}}`,
	} {
		var c Components
		p, _ := For(typ)
		c.Schema(p, Output)
		check(&c, want)
	}
	var c Components
	c.Adopt([]byte(`{"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[{"properties":{"x":{"$ref":"#/$defs/b"}}},{"items":{"$ref":"#/$defs/b"}}]},"b":{"items":{"$ref":"#/$defs/a"}}}}`), "root")
	check(&c, `{"A":{"anyOf":[{"properties":{"x":{"$ref":"B"}}},{"items":{}}]},"B":{"items":{"$ref":"A"}}}`)
}
