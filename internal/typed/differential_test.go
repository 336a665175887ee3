package typed

// The plans reach memory by address, so they are held to encoding/json on random types and values. With -race, the
// compiler also checks each address.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// A side is an integer that travels as text.
type side int

func (s side) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "side %d", int(s)), nil }

func (s *side) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "side %d", (*int)(s))
	return err
}

type (
	Inner struct {
		Deep  int16
		Names []string `json:",omitempty"`
	}
	Middle struct {
		Flag bool
		*Inner
	}
	hidden   struct{ Shared uint8 }
	embedder struct {
		First int8
		hidden
		*Middle
		Last string
	}
	tree struct {
		Label    string
		Children []tree `json:",omitempty"`
		Next     *tree
	}
	// sparse counts as zero whatever its Weight.
	sparse struct{ Count, Weight uint8 }
)

func (s sparse) IsZero() bool { return s.Count%2 == 0 }

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	leafTypes = typesOf(false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), 0.0, "", []byte{}, struct{}{}, side(0), time.Time{}, time.Second, embedder{}, tree{}, sparse{})
	keyTypes = typesOf("", 0, int8(0), uint16(0), side(0), netip.Addr{})
)

func randomType(random *rand.Rand, depth int) reflect.Type {
	if depth == 0 || random.IntN(4) == 0 {
		return leafTypes[random.IntN(len(leafTypes))]
	}
	switch random.IntN(6) {
	case 0:
		return reflect.SliceOf(randomType(random, depth-1))
	case 1:
		return reflect.ArrayOf(random.IntN(4), randomType(random, depth-1))
	case 2:
		return reflect.PointerTo(randomType(random, depth-1))
	case 3:
		return reflect.MapOf(keyTypes[random.IntN(len(keyTypes))], randomType(random, depth-1))
	}
	fields := make([]reflect.StructField, []int{1, 3, 6, 40}[random.IntN(4)])
	for i := range fields {
		option := []string{"", "", ",omitempty", ",omitzero", ",string", ",omitempty,omitzero"}[random.IntN(6)]
		t := randomType(random, (depth-1)*min(6/len(fields), 1))
		if option == ",string" && (t == reflect.TypeFor[side]() || t == reflect.TypeFor[*side]()) {
			option = "" // encoding/json cannot read what it writes for these
		}
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: t, Tag: reflect.StructTag(fmt.Sprintf(`json:"f%d%s"`, i, option))}
	}
	return reflect.StructOf(fields)
}

// fill leaves no slice or map nil, since we write those as empty where encoding/json writes null.
func fill(random *rand.Rand, v reflect.Value, depth int) {
	bits := random.Uint64() >> random.IntN(65)
	length := random.IntN(4) * random.IntN(1+depth)
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(0, int64(bits)).UTC()))
	case v.Type() == reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(netip.AddrFrom4([4]byte{192, 0, 2, byte(bits)})))
	case kind == reflect.Bool:
		v.SetBool(bits%2 == 1)
	case v.CanInt():
		v.SetInt(-int64(bits))
	case v.CanUint():
		v.SetUint(bits)
	case v.CanFloat():
		v.SetFloat(math.Ldexp(float64(int64(bits)), -random.IntN(90)))
	case kind == reflect.String:
		for range 3 * length {
			v.SetString(v.String() + []string{"a", "plain text", "é", `"`, `\`, "\n", "\x01", "😀", " "}[random.IntN(9)])
		}
	case kind == reflect.Pointer && depth > 0 && random.IntN(3) > 0:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem(), depth-1)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range length {
			key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(random, key, 1)
			fill(random, elem, depth-1)
			v.SetMapIndex(key, elem)
		}
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			fill(random, v.Index(i), max(depth-1, 0))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(random, v.Field(i), depth)
		}
	}
}

func checkRandomType(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	typ := randomType(random, 3)
	original, want := reflect.New(typ), reflect.New(typ)
	fill(random, original.Elem(), 3)
	standard, err := json.Marshal(original.Interface())
	if err != nil || json.Unmarshal(standard, want.Interface()) != nil {
		t.Fatalf("seed %d: encoding/json cannot carry %s: %v", seed, typ, err)
	}
	for _, x := range []any{original.Interface(), original.Elem().Interface()} {
		if ours, err := Append(nil, agent.JSON, x); err != nil || !bytes.Equal(ours, standard) {
			t.Fatalf("seed %d: %s is written\n%s (%v), want\n%s", seed, typ, ours, err, standard)
		}
	}
	packed, _ := Append(nil, agent.MessagePack, original.Interface())
	var spaced bytes.Buffer
	_ = json.Indent(&spaced, standard, "", " ")
	for _, p := range []agent.Payload{{Bytes: standard}, {Bytes: spaced.Bytes()}, {Bytes: packed, Encoding: agent.MessagePack}} {
		got := reflect.New(typ)
		err := Unmarshal(p, got.Interface())
		if seed%200 == 0 {
			runtime.GC() // it would free whatever it was not shown
		}
		if err != nil || !reflect.DeepEqual(got.Interface(), want.Interface()) {
			t.Fatalf("seed %d: %q is read into %s as %+v (%v)", seed, p.Bytes, typ, got.Elem(), err)
		}
	}
	checkFitsOwnSchema(t, typ, standard)
}

func checkFitsOwnSchema(t *testing.T, typ reflect.Type, text []byte) {
	t.Helper()
	p, err := For(typ)
	if err != nil {
		t.Fatal(err)
	}
	schema := p.Schema(Output)
	checker, err := newChecker(schema)
	if err == nil && string(text) != "null" { // an action may not return a nil pointer
		_, _, err = checker.check(agent.Payload{Bytes: text}, false)
	}
	if err != nil {
		t.Fatalf("%s does not fit %s: %v", text, schema, err)
	}
}

func TestRandomTypesTravelAsInEncodingJSON(t *testing.T) {
	for seed := range uint64(600) {
		checkRandomType(t, seed)
	}
}

func FuzzRandomTypes(f *testing.F) {
	f.Add(uint64(1000))
	f.Fuzz(checkRandomType)
}

type everything struct {
	embedder
	Tree   *tree
	Small  int8
	Large  uint64
	Real   float64
	Single float32
	Quoted int64 `json:",string"`
	Bytes  []byte
	Point  [3]float64
	Lists  [][]int32
	Sides  map[side]*bool
}

// Whatever text we accept whole, encoding/json reads alike; and no bytes make either decoder panic.
func FuzzDecoding(f *testing.F) {
	for seed := range uint64(4) {
		var v everything
		fill(rand.New(rand.NewPCG(seed, 1)), reflect.ValueOf(&v).Elem(), 2)
		for _, encoding := range []agent.Encoding{agent.JSON, agent.MessagePack} {
			text, _ := Append(nil, encoding, v)
			f.Add(text)
		}
	}
	decoder, err := NewDecoder[everything]()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, encoding := range []agent.Encoding{agent.JSON, agent.MessagePack} {
			_, _ = decoder.Decode(agent.Payload{Bytes: data, Encoding: encoding}, new(everything), Lenient)
		}
		p := agent.Payload{Bytes: data}
		if json.Valid(data) && value.Check(p, len(data)) != nil && !bytes.ContainsFunc(data, func(r rune) bool { return r == '\\' || r > '~' }) {
			t.Fatalf("%q is refused", data)
		}
		var got, want everything
		if unknown, err := decoder.Decode(p, &got, Strict); err != nil || unknown != nil {
			return
		}
		if err := json.Unmarshal(data, &want); err != nil {
			if !json.Valid(data) || !strings.Contains(err.Error(), "cannot unmarshal number") && !strings.Contains(err.Error(), ",string") {
				t.Fatalf("%q is accepted, but: %v", data, err) // we also take 3.0 and 3e0 for an integer
			}
			return
		}
		ours, _ := Append(nil, agent.JSON, &got)
		if theirs, _ := Append(nil, agent.JSON, &want); !bytes.Equal(ours, theirs) && !bytes.Contains(data, []byte("null")) {
			t.Fatalf("%q is read as\n%s, want\n%s", data, ours, theirs)
		}
	})
}

func TestThePackedLoopWritesWhatTheGeneralWayDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	types := typesOf(0, 0.0, "", []int{}, new(0), [0]float64{}, [1]float64{}, [4]float64{}, [5]float64{}, false)
	numbers := []float64{0, math.Copysign(0, -1), 1, -1, 127, 128, 1e9, math.NaN(), math.Inf(1)}
	for range 300 {
		fields := []reflect.StructField{{Name: "Middle", Type: reflect.TypeFor[*Middle](), Anonymous: true}}
		for i := range random.IntN(24) {
			option := []string{"", ",omitempty", ",omitzero", ",omitempty,omitzero"}[random.IntN(4)]
			tag := fmt.Sprintf(`json:"%s%d%s"`, strings.Repeat("k", random.IntN(36)), i, option)
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: types[random.IntN(len(types))], Tag: reflect.StructTag(tag)})
		}
		random.Shuffle(len(fields), reflect.Swapper(fields))
		v := reflect.New(reflect.StructOf(fields))
		for _, field := range v.Elem().Fields() {
			switch number := numbers[random.IntN(len(numbers)-2*min(random.IntN(10), 1))]; {
			case random.IntN(3) == 0:
			case field.CanInt():
				field.SetInt(int64(number))
			case field.CanFloat():
				field.SetFloat(number)
			case field.Kind() == reflect.Array && field.Len() > 0:
				field.Index(random.IntN(field.Len())).SetFloat(number)
			default:
				fill(random, field, 1)
			}
		}
		plan, err := For(v.Type().Elem())
		if err != nil {
			t.Fatal(err)
		}
		room := random.IntN(1000)
		write := func(p Plan) string {
			w := value.NewWriter(make([]byte, 0, room), agent.MessagePack)
			err := p.encodeStruct(w, addressIn(v))
			if out := w.Close(); err == nil {
				return string(out)
			}
			return err.Error()
		}
		general := *plan
		general.packed = make([]packedField, len(plan.fields))
		if got, want := write(*plan), write(general); got != want {
			t.Fatalf("%#v is written\n%q, want\n%q", v.Elem(), got, want)
		}
	}
}
