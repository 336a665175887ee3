package actors_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/channels/ipc"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/surface"
	"github.com/agentsurface/agentsurface/surface/client"
	"github.com/agentsurface/agentsurface/surface/surfacetest"
)

// An echo shares its request's memory, and spoils it when it is recycled.
type echo struct {
	Data     []byte `json:"data"`
	recycled *atomic.Int64
}

func (e *echo) Recycle() {
	clear(e.Data)
	e.recycled.Add(1)
}

func TestOnlyResultsThatNobodyKeepsAreRecycled(t *testing.T) {
	const callers, calls = 3, 8
	passOn := surface.Intercept(func(ctx context.Context, call surface.Intercepted) (agent.Result, error) { return call.Proceed(ctx) })
	for name, c := range map[string]struct {
		options []surface.Option
		key     string
		want    int64
	}{"plain": {want: callers * calls}, "intercepted": {options: []surface.Option{passOn}}, "keyed": {key: "k"}} {
		var recycled atomic.Int64
		def := surface.Define("echo")
		surface.Action(def, "echo", "Echoes", func(_ context.Context, in echo) (*echo, error) { return &echo{in.Data, &recycled}, nil }, surface.Concurrent())
		conn := surfacetest.Connect(t, surfacetest.Attach(t, def, c.options...))
		var calling sync.WaitGroup
		for caller := range callers {
			calling.Go(func() {
				for call := range calls {
					seed := 1 + caller*calls + call
					if c.key != "" {
						seed = 1
					}
					sent := bytes.Repeat([]byte{byte(seed)}, 100_000-100*seed)
					if got, err := client.Call[echo](t.Context(), conn, "echo", echo{Data: sent}, client.IdempotencyKey(c.key)); err != nil || !bytes.Equal(got.Data, sent) {
						t.Errorf("%s: call %d got other bytes back: %v", name, seed, err)
					}
				}
			})
		}
		calling.Wait()
		if recycled.Load() != c.want {
			t.Errorf("%s: %d results were recycled, want %d", name, recycled.Load(), c.want)
		}
	}
}

// A loan has more members than MessagePack's shortest header holds, so its header grows after its bytes are lent.
type loan struct {
	First                                       []byte
	A, B, C, D, E, F, G, H, I, J, K, L, M, N, O int
	Short, Last                                 []byte
	Number                                      float64
	recycled                                    *atomic.Int64
}

func (*loan) Lends() bool { return true }

func (l *loan) Recycle() {
	clear(l.First)
	clear(l.Last)
	l.recycled.Add(1)
}

func TestALentResultArrivesWholeAndIsRecycledOnce(t *testing.T) {
	const calls = 24
	var recycled atomic.Int64
	result := func(seed int) *loan {
		l := &loan{O: seed, Short: []byte{1}, recycled: &recycled}
		l.First, l.Last = bytes.Repeat([]byte{byte(seed)}, 30_000*seed), bytes.Repeat([]byte{byte(-seed)}, 40_000)
		if seed%8 == 0 {
			l.Number = math.NaN() // which fails once the bytes have been lent
		}
		return l
	}
	def := surface.Define("lender")
	surface.Action(def, "lend", "Lends", func(_ context.Context, in struct{ Seed int }) (*loan, error) { return result(in.Seed), nil }, surface.Concurrent())
	conn := dial(t, surfacetest.Attach(t, def, surface.IPC(fmt.Sprint("agentsurface-lender-", os.Getpid()))), document.IPC)
	var calling sync.WaitGroup
	for seed := 1; seed <= calls; seed++ {
		calling.Go(func() {
			got, err := client.Call[loan](t.Context(), conn, "lend", struct{ Seed int }{seed})
			if got.recycled = &recycled; (err != nil) != (seed%8 == 0) || err == nil && !reflect.DeepEqual(&got, result(seed)) {
				t.Errorf("call %d got other bytes back: %v", seed, err)
			}
		})
	}
	calling.Wait()
	eventually(t, "every result is recycled", func() bool { return recycled.Load() == calls })
}

// A tail ends in a loan.
type tail struct{ Bytes []byte }

func (*tail) Lends() bool { return true }
func (*tail) Recycle()    {}

// An inverted connection changes all that passes, as a cipher would. It has its socket's other methods.
type inverted struct {
	*net.TCPConn
	t *testing.T
}

func invert(p []byte) []byte {
	for i := range p {
		p[i] = ^p[i]
	}
	return p
}

func (c inverted) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	return len(invert(p[:n])), err
}

func (c inverted) Write(p []byte) (int, error) {
	if len(p) == 0 {
		c.t.Error("an empty write, which on a net.Pipe waits for a read")
	}
	return c.TCPConn.Write(invert(bytes.Clone(p)))
}

func TestALentResultGoesThroughItsConnectionsOwnWrite(t *testing.T) {
	want := bytes.Repeat([]byte("abc"), 20_000)
	def := surface.Define("lender")
	surface.Action(def, "lend", "Lends", func(context.Context, none) (*tail, error) { return &tail{want}, nil })
	s := surfacetest.Attach(t, def)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.AcceptTCP(); err == nil {
			s.ServeConn(inverted{conn, t})
		}
	}()
	c, err := client.New(t.Context(), func(context.Context) (agent.Channel, error) {
		conn, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
		return ipc.NewClient(inverted{conn, t}), err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if got, err := client.Call[tail](ctx, c, "lend", nil); err != nil || !bytes.Equal(got.Bytes, want) {
		t.Errorf("got %d bytes: %v", len(got.Bytes), err)
	}
}
