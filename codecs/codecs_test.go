package codecs_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may choose another
	os.Exit(m.Run())
}

type inner struct {
	Shared uint16 `json:"shared"`
}

type record struct {
	inner
	Text   string             `json:"text"`
	Whole  int64              `json:"whole"`
	Large  uint64             `json:"large"`
	Real   float64            `json:"real"`
	Single float32            `json:"single"`
	Bytes  []byte             `json:"bytes"`
	Point  [3]float64         `json:"point"`
	Maybe  *bool              `json:"maybe"`
	Names  map[string][]int32 `json:"names"`
	ByID   map[int]string     `json:"byId"`
	When   time.Time          `json:"when"`
	Nested []record           `json:"nested,omitempty"`
}

func drawRecord(t *rapid.T, depth int) record {
	finite := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64)
	r := record{
		inner: inner{rapid.Uint16().Draw(t, "shared")}, Text: rapid.String().Draw(t, "text"),
		Whole: rapid.Int64().Draw(t, "whole"), Large: rapid.Uint64().Draw(t, "large"), Real: finite.Draw(t, "real"),
		Single: rapid.Float32Range(-1e38, 1e38).Draw(t, "single"), Bytes: rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"),
		Point: [3]float64(rapid.SliceOfN(finite, 3, 3).Draw(t, "point")), Maybe: rapid.Ptr(rapid.Bool(), true).Draw(t, "maybe"),
		Names: rapid.MapOfN(rapid.String(), rapid.SliceOf(rapid.Int32()), 0, 40).Draw(t, "names"),
		ByID:  rapid.MapOf(rapid.Int(), rapid.String()).Draw(t, "byId"), When: time.Unix(0, rapid.Int64().Draw(t, "when")).UTC(),
	}
	for range rapid.IntRange(0, depth).Draw(t, "nested") {
		r.Nested = append(r.Nested, drawRecord(t, depth-1))
	}
	return r
}

func encode(t interface{ Fatal(...any) }, encoding agent.Encoding, v any) agent.Payload {
	p, err := codecs.Encode(encoding, v)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A value survives each encoding, and a conversion from one to the other, and the standard library reads it alike.
func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawRecord(t, 2)
		text, packed := encode(t, agent.JSON, want), encode(t, agent.MessagePack, want)
		standard, _ := json.Marshal(want)
		for _, p := range []agent.Payload{text, packed, encode(t, agent.JSON, packed), encode(t, agent.MessagePack, text), {Bytes: standard}} {
			var got record
			if err := codecs.Decode(p, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q gave %+v, %v", p.Bytes, got, err)
			}
		}
		var got record
		if err := json.Unmarshal(text.Bytes, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("encoding/json read %+v, %v", got, err)
		}
		var tree map[string]any
		if err := msgpack.Unmarshal(packed.Bytes, &tree); err != nil || tree["text"] != want.Text || !bytes.Equal(tree["bytes"].([]byte), want.Bytes) {
			t.Fatalf("the library read %v, %v", tree, err)
		}
	})
}

func TestGroupsOfEveryHeaderSize(t *testing.T) {
	for _, n := range []int{0, 15, 16, 65535, 65536} {
		var got []bool
		text := json.RawMessage("[" + strings.TrimSuffix(strings.Repeat("true,", n), ",") + "]")
		if err := msgpack.Unmarshal(encode(t, agent.MessagePack, text).Bytes, &got); err != nil || len(got) != n {
			t.Errorf("%d elements became %d, %v", n, len(got), err)
		}
	}
}

func TestWhatCannotBeEncodedIsNamed(t *testing.T) {
	type loop struct{ Next *loop }
	cycle := new(loop)
	cycle.Next = cycle
	for want, v := range map[string]any{
		"nested[0].point[2] cannot be sent": record{Nested: []record{{Point: [3]float64{2: math.Inf(1)}}}},
		"a[0] cannot be sent: func()":       map[string]any{"a": []any{func() {}}},
		"contain itself":                    cycle,
		"not valid JSON":                    json.RawMessage("{"),
	} {
		for _, encoding := range []agent.Encoding{agent.JSON, agent.MessagePack} {
			if out, err := codecs.Append([]byte("kept"), encoding, v); err == nil || !strings.Contains(err.Error(), want) || string(out) != "kept" {
				t.Errorf("got %q and %v, want %s", out, err, want)
			}
		}
	}
}

// A dribble returns its data in reads of chosen sizes.
type dribble struct {
	data  []byte
	sizes []int
	reads int
}

func (d *dribble) Read(p []byte) (int, error) {
	if len(d.data) == 0 {
		return 0, io.EOF
	}
	d.reads++
	n := copy(p, d.data[:min(len(d.data), d.sizes[d.reads%len(d.sizes)])])
	d.data = d.data[n:]
	return n, nil
}

// However a stream is cut into reads, the messages come out whole, and those over the limit cost only themselves.
func TestFraming(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefixed, limit := rapid.Bool().Draw(t, "prefixed"), rapid.SampledFrom([]int{1000, 65536, 150_000}).Draw(t, "limit")
		near := rapid.Custom(func(t *rapid.T) int {
			return rapid.SampledFrom([]int{5, 1024, 65533, limit, 300_000}).Draw(t, "about") + rapid.IntRange(-4, 4).Draw(t, "off")
		})
		var stream []byte
		var want [][]byte
		for i, size := range rapid.SliceOfN(near, 1, 6).Draw(t, "sizes") {
			message := bytes.Repeat([]byte{'a' + byte(i)}, size)
			want = append(want, message)
			if prefixed {
				stream = append(binary.LittleEndian.AppendUint32(stream, uint32(size)), message...)
			} else {
				stream = append(append(stream, message...), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")...)
			}
		}
		budget, limits := codecs.NewBudget(1<<20), agent.Limits{MessageBytes: limit}
		in := &dribble{data: stream, sizes: append(rapid.SliceOfN(rapid.IntRange(1, 100_000), 0, 4).Draw(t, "reads"), 5000)}
		framer := codecs.NewLineFramer(in, limits, budget)
		if prefixed {
			framer = codecs.NewPrefixFramer(in, limits, budget)
		}
		for i, message := range want {
			m, err := framer.Next()
			if err != nil || (m.Refusal != nil) != (len(message) > limit) || m.Refusal == nil && !bytes.Equal(m.Bytes, message) {
				t.Fatalf("message %d of %d bytes came as %d, with %v and %v", i, len(message), len(m.Bytes), m.Refusal, err)
			}
		}
		if _, err := framer.Next(); !errors.Is(err, io.EOF) || budget.Used() != 0 {
			t.Fatalf("it ended with %v, holding %d bytes", err, budget.Used())
		}
	})
}

func TestDeclaredLengthsAllocateNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	frame := append(binary.LittleEndian.AppendUint32(nil, 60<<20), make([]byte, 100_000)...)
	if _, err := codecs.NewPrefixFramer(bytes.NewReader(frame), agent.Limits{}.WithDefaults(), nil).Next(); err == nil {
		t.Error("a frame that was cut short was read")
	}
	for _, code := range []byte{0xc6, 0xc9, 0xdb, 0xdd, 0xdf} {
		if codecs.Decode(agent.Payload{Bytes: []byte{code, 0x10, 0, 0, 0, 0xff}, Encoding: agent.MessagePack}, new(any)) == nil {
			t.Errorf("%#x with a false length was read", code)
		}
	}
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestShortBytesDoNotKeepALargeMessage(t *testing.T) {
	var message struct{ Key, Body []byte }
	message.Key, message.Body = []byte("key"), bytes.Repeat([]byte{1}, 20_000)
	p, _ := codecs.Encode(agent.MessagePack, message)
	err := codecs.Decode(p, &message)
	clear(p.Bytes)
	if err != nil || string(message.Key) != "key" || message.Body[0] != 0 {
		t.Errorf("the key is %q, and the body starts with %d: %v", message.Key, message.Body[0], err)
	}
}

func TestBytesAreSharedOnlyWhenOwned(t *testing.T) {
	for _, owned := range []bool{false, true} {
		p := encode(t, agent.MessagePack, []byte("abc"))
		p.Owned = owned
		var got []byte
		if err := codecs.Decode(p, &got); err != nil || (&got[2] == &p.Bytes[len(p.Bytes)-1]) != owned {
			t.Errorf("with Owned %v: %q, %v", owned, got, err)
		}
	}
}
