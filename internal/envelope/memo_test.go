package envelope_test

import (
	"reflect"
	"testing"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/envelope"
)

func TestIsZeroSeesEveryFieldOfACall(t *testing.T) {
	if !envelope.IsZero(new(agent.Call)) {
		t.Error("a new call is not zero")
	}
	for i := range reflect.TypeFor[agent.Call]().NumField() {
		var call agent.Call
		switch field := reflect.ValueOf(&call).Elem().Field(i); field.Kind() {
		case reflect.String:
			field.SetString("a")
		case reflect.Bool:
			field.SetBool(true)
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.Map:
			field.Set(reflect.MakeMap(field.Type()))
		case reflect.Struct:
			field.Set(reflect.ValueOf(agent.Payload{Bytes: []byte("{}")}))
		default:
			field.SetInt(1)
		}
		if envelope.IsZero(&call) {
			t.Errorf("%+v counts as zero", call)
		}
	}
}
