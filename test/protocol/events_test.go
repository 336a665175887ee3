package protocol_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fasthttp/websocket"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/surface"
	"github.com/agentsurface/agentsurface/surface/client"
	"github.com/agentsurface/agentsurface/surface/surfacetest"
)

type trade struct {
	Symbol string `json:"symbol" jsonschema:"what was traded"`
	Price  int64  `json:"price"`
}

func (t trade) EventResource() string { return t.Symbol }

type halt struct {
	Why    string `json:"why"`
	Causes []halt `json:"causes,omitempty"`
}

func (halt) EventSeverity() agent.Severity { return agent.Danger }

// A market is a lab with two typed events.
type market struct {
	*lab
	trades surface.Emitter[trade]
	halts  surface.Emitter[halt]
}

func newMarket(t testing.TB, options ...surface.Option) *market {
	m := new(market)
	m.lab = newLabWith(t, func(d *surface.Definition) {
		m.trades, m.halts = surface.Event[trade](d, "trade", "Two orders met"), surface.Event[halt](d, "halt", "Trading stopped")
	}, options...)
	return m
}

const marketQueue = 64

func eachMarket(t *testing.T, transports []string, test func(*testing.T, *market, *client.Client)) {
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			m := newMarket(t, limited(agent.Limits{SubscriberQueue: marketQueue})...)
			test(t, m, m.connect(t, transport))
		})
	}
}

func (m *market) flood() {
	for range 10 * marketQueue {
		m.trades.Emit(trade{"FLOOD", 1})
	}
}

func pullTyped[T any](t *testing.T, c *client.Client, s client.Subscription) func() client.Event[T] {
	next, stop := iter.Pull2(must(client.Subscribe[T](t.Context(), c, s)))
	t.Cleanup(stop)
	return func() client.Event[T] {
		t.Helper()
		e, err, ok := next()
		if err != nil || !ok {
			t.Fatalf("the events ended: %v", err)
		}
		return e
	}
}

func TestTypedEventsAreInTheDocumentAndInAsyncAPI(t *testing.T) {
	eachMarket(t, frameWise, func(t *testing.T, _ *market, c *client.Client) {
		doc := must(c.Document(t.Context()))
		if len(doc.EventTypes) != 2 || doc.EventTypes[0].Summary != "Two orders met" || !slices.Contains(doc.Events, "halt") {
			t.Fatalf("got %+v and %q", doc.EventTypes, doc.Events)
		}
		wantJSON(t, at(parse(t, string(doc.EventTypes[0].Schema)), "properties.symbol"), `{"type":"string","description":"what was traded"}`)
	})
	m := newLab(t)
	_, _, routes := fetch(t, "GET", m.HTTPURL()+"/openapi.json", "")
	wantWords(t, canonical(at(parse(t, routes), "paths./agent/events.get.parameters")), `"name":"eventNames"`, `"name":"run"`)
	surface.Event[halt](m.def, "halt", "Declared after attach")
	_, _, body := fetch(t, "GET", m.HTTPURL()+"/asyncapi.json", "")
	doc := parse(t, body)
	schemas := at(doc, "components.schemas").(object)
	wantJSON(t, at(doc, "channels.sse.messages.halt.payload"), `{"$ref":"#/components/schemas/event.halt"}`)
	wantJSON(t, at(schemas["event.halt"], "properties.data"), `{"$ref":"#/components/schemas/Halt"}`)
	wantJSON(t, at(schemas["Halt"], "properties.causes.items"), `{"$ref":"#/components/schemas/Halt"}`)
	if host := at(doc, "servers.ws.host"); "http://"+fmt.Sprint(host) != m.HTTPURL() || schemas["event.lab.tick"] == nil {
		t.Errorf("the host is %v, and lab.tick is %v", host, schemas["event.lab.tick"])
	}
}

type byPointer struct{}

func (*byPointer) EventResource() string { return "" }

type nilSafe struct{}

func (*nilSafe) EventResource() string { return "all" }

func TestAnEventMayBeANilPointer(t *testing.T) {
	def := surface.Define("nil")
	trades, halts, safe := surface.Event[*trade](def, "trade", ""), surface.Event[*halt](def, "halt", ""), surface.Event[*nilSafe](def, "safe", "")
	surfacetest.Attach(t, def)
	trades.Emit(nil)
	halts.Emit(nil)
	if a, b, c := trades.Event(nil), halts.Event(nil), safe.Event(nil); a.ResourceID != "" || b.Severity != "" || c.ResourceID != "all" {
		t.Errorf("got %+v, %+v and %+v", a, b, c)
	}
}

func TestWronglyDeclaredEvents(t *testing.T) {
	def := surface.Define("wrong")
	surface.Event[trade](def, "trade", "")
	surface.Event[trade](def, "Trade", "")
	surface.Event[trade](def, "a,b", "")
	surface.Event[trade](def, "agent.gap", "")
	surface.Event[chan int](def, "channel", "")
	surface.Event[byPointer](def, "pointer", "")
	_, err := surface.Attach(t.Context(), def)
	wantWords(t, fmt.Sprint(err), "declared twice", `"a,b": a name must`, "belong to the protocol", `event "channel"`, "EventResource takes a pointer")
}

// Subscribe filters nothing itself, so what it yields is what travelled.
func TestFiltersApplyAtTheSource(t *testing.T) {
	eachMarket(t, dialled, func(t *testing.T, m *market, c *client.Client) {
		byName := pullTyped[halt](t, c, client.Subscription{Names: []string{"HALT"}})
		byResource := pullTyped[trade](t, c, client.Subscription{ResourceID: "B&B"})
		bySeverity := pullTyped[any](t, c, client.Subscription{MinSeverity: agent.Warning})
		byCorrelation := pullTyped[agent.Payload](t, c, client.Subscription{CorrelationID: "mine"})
		m.trades.Emit(trade{"A", 1})
		m.trades.Emit(trade{"B&B", 1<<53 + 1})
		m.halts.Emit(halt{"news", []halt{{Why: "rumour"}}})
		mine := m.trades.Event(trade{"C", 3})
		mine.CorrelationID = "mine"
		m.Emit(mine)
		if e := byName(); e.Name != "halt" || e.Data.Causes[0].Why != "rumour" || e.Severity != agent.Danger || e.Sequence != 3 {
			t.Errorf("by name: %+v", e)
		}
		if e := byResource(); e.Data != (trade{"B&B", 1<<53 + 1}) {
			t.Errorf("by resource: %+v", e)
		}
		if e := bySeverity(); at(e.Data, "why") != "news" {
			t.Errorf("by severity: %+v", e)
		}
		wantJSON(t, byCorrelation().Data, `{"symbol":"C","price":3}`)
		_, err := client.Subscribe[any](t.Context(), c, client.Subscription{Names: []string{"hlat"}})
		wantError(t, err, agent.CodeInvalidArgument, agent.ReasonBadRequest, "hlat", "halt")
	})
}

func TestFiltersOfRawClients(t *testing.T) {
	m := newMarket(t)
	stdio := &raw{t, m.stdio, bufio.NewReader(m.stdio)}
	stdio.ask(`{"id":1,"method":"agent.subscribe","eventNames":["trade"]}`)
	stdio.ask(`{"id":2,"method":"agent.subscribe","eventNames":["halt"]}`) // it replaces the first
	socket, response, err := websocket.DefaultDialer.Dial(m.WebSocketURL()+"?eventNames=halt", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	defer socket.Close()
	m.trades.Emit(trade{})
	m.halts.Emit(halt{Why: "news"})
	wantJSON(t, stdio.next(), `{"eventName":"halt","payload":{"sequence":2,"severity":"danger","data":{"why":"news"}}}`)
	if _, text, err := socket.ReadMessage(); err != nil || at(parse(t, string(text)), "method") != "halt" {
		t.Errorf("the WebSocket got %s, %v", text, err)
	}
	for _, query := range []string{"eventNames=hlat", "minSeverity=loud", "afterEventSequence=x:y", "resourceId=%zz"} {
		if status, _, body := fetch(t, "GET", m.HTTPURL()+"/agent/events?"+query, ""); status != http.StatusBadRequest {
			t.Errorf("%s gave %d %s", query, status, body)
		}
	}
}

func TestAFloodPushesOutNoOtherName(t *testing.T) {
	eachMarket(t, frameWise, func(t *testing.T, m *market, c *client.Client) {
		poll := func(names ...string) func() []string {
			var watch codecs.WatchResponse
			if err := c.Invoke(t.Context(), agent.MethodWatch, &codecs.WatchRequest{EventNames: names}, &watch); err != nil || !watch.OK {
				t.Fatalf("got %+v, %v", watch, err)
			}
			return func() (got []string) {
				var next codecs.NextResponse
				if err := c.Invoke(t.Context(), agent.MethodWatchNext, &codecs.NextRequest{WatchID: watch.WatchID}, &next); err != nil {
					t.Fatal(err)
				}
				for _, e := range next.Events {
					got = append(got, e.EventName)
				}
				return got
			}
		}
		var halts, both func() []string
		if strings.HasPrefix(c.URL(), "http") { // on a stream they would also be pushed
			halts, both = poll("halt"), poll("halt", "trade")
		}
		m.flood()
		m.halts.Emit(halt{Why: "news"})
		m.flood()
		if halts == nil {
			halts = poll("halt")
		} else if got, want := both(), []string{agent.EventGap, "halt", agent.EventGap, agent.EventWatchClosed}; !slices.Equal(got, want) {
			t.Errorf("a watch of both got %q", got)
		}
		if got := halts(); !slices.Equal(got, []string{"halt"}) {
			t.Errorf("a watch of halts got %q", got)
		}
	})
}

// The last event of each burst races with the subscriber's finishing the one before, and nothing follows to wake it.
func TestASubscriberThatKeepsUpIsAlwaysWoken(t *testing.T) {
	m := newMarket(t)
	next := pull(t, must(m.connect(t, "memory").Events(t.Context())))
	for round, sent := 0, int64(0); round < 3000; round++ {
		for range 2 {
			m.trades.Emit(trade{})
			for range round % 5 {
				runtime.Gosched()
			}
		}
		for range 2 {
			sent++
			if e := next(); e.Sequence != sent {
				t.Fatalf("event %d came in place of %d", e.Sequence, sent)
			}
		}
	}
}

func TestAWatchOverMCPIsFilteredAndKeepsRareEvents(t *testing.T) {
	m := newMarket(t, limited(agent.Limits{SubscriberQueue: marketQueue})...)
	m.halts.Emit(halt{Why: "news"})
	m.flood()
	call := func(tool, arguments string) any {
		_, _, body := fetch(t, "POST", m.HTTPURL()+"/mcp",
			fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,%s}}`, tool, arguments, modernMeta),
			modernHeaders("tools/call", tool)...)
		return parse(t, at(parse(t, body), "result.content.0.text").(string))
	}
	watch := call("lab_watch", `{"eventNames":["halt"]}`)
	events := at(call("lab_watch_next", fmt.Sprintf(`{"watchId":%q}`, at(watch, "watchId"))), "events").([]any)
	if len(events) != 1 || at(events[0], "eventName") != "halt" || at(watch, "replayTruncated") != false {
		t.Errorf("%v gave %v", watch, events)
	}
	stale := call("lab_watch", `{"eventNames":["halt"],"run":"EARLIER","afterEventSequence":1}`)
	gap := at(call("lab_watch_next", fmt.Sprintf(`{"watchId":%q}`, at(stale, "watchId"))), "events.0.payloadJson")
	wantJSON(t, gap, `{"from":2,"to":0,"restarted":true}`)
}

func TestACursorResumesItsRunAndGivesAGapInAnother(t *testing.T) {
	eachMarket(t, dialled, func(t *testing.T, m *market, c *client.Client) {
		wanted := client.Subscription{Names: []string{"halt"}}
		next := pullTyped[halt](t, c, wanted)
		m.halts.Emit(halt{Why: "first"})
		wanted.After = next().Cursor()
		m.halts.Emit(halt{Why: "second"})
		m.flood()
		if e := pullTyped[halt](t, c, wanted)(); e.Data.Why != "second" {
			t.Errorf("resuming gave %+v", e)
		}

		restarted := newMarket(t) // it has come further than the cursor, so the number alone would pass
		restarted.halts.Emit(halt{Why: "new"})
		restarted.trades.Emit(trade{})
		next = pullTyped[halt](t, restarted.connect(t, t.Name()[strings.LastIndex(t.Name(), "/")+1:]), wanted)
		if e := next(); e.Gap == nil || *e.Gap != (agent.Gap{From: 2, Restarted: true}) {
			t.Errorf("resuming in another run gave %+v", e)
		}
		if e := next(); e.Data.Why != "new" {
			t.Errorf("after the gap came %+v", e)
		}
		if e := pull(t, must(c.EventsAfter(t.Context(), 1<<40)))(); e.Data != (agent.Gap{From: 1<<40 + 1, Restarted: true}) {
			t.Errorf("a number that the run has not reached gave %+v", e)
		}
	})
}

func TestEventSourceResumesByItsLastID(t *testing.T) {
	m := newMarket(t)
	open := func(m *market, headers string) *raw {
		r := dialRaw(t, m.HTTPURL())
		r.send("GET /agent/events?eventNames=trade HTTP/1.1\r\nHost: localhost\r\n%s\r", headers)
		return r
	}
	start := open(m, "").until("id:") // before any event
	m.trades.Emit(trade{"A", 1})
	m.trades.Emit(trade{"B", 2})
	resumed := open(m, "Last-Event-ID: "+start+"\r\n")
	wantWords(t, resumed.until("data:"), `"A"`)
	first := resumed.until("id:")
	wantWords(t, open(m, "Last-Event-ID: "+first+"\r\n").until("data:"), `"B"`)

	restarted := newMarket(t)
	restarted.flood()
	again := open(restarted, "Last-Event-ID: "+first+"\r\n")
	if name, id := again.until("event:"), again.until("id:"); name != agent.EventGap || !strings.HasSuffix(id, ":0") {
		t.Errorf("after a restart came %s with the id %s", name, id)
	}
}

func TestAWatchThatAsksForItsRunNoticesARestart(t *testing.T) {
	open := func(query, headers string) *raw {
		m := newMarket(t)
		m.trades.Emit(trade{"A", 1})
		m.trades.Emit(trade{"B", 2})
		r := dialRaw(t, m.HTTPURL())
		r.send("GET /agent/watch?%s HTTP/1.1\r\nHost: localhost\r\n%s\r", query, headers)
		return r
	}
	if id := open("", "Last-Event-ID: 1\r\n").until("id:"); id != "2" {
		t.Errorf("a client that knows of no runs got the id %s", id)
	}
	restarted := open("run=", "Last-Event-ID: "+open("run=", "").until("id:")+"\r\n")
	restarted.until("id:")
	wantWords(t, restarted.until("data:"), agent.EventGap, "restarted")
}

func TestOnlyEventsAfterTheCursorFollowTheReplyToASecondSubscribe(t *testing.T) {
	m := newMarket(t)
	r := newRaw(t, m.stdio)
	r.ask(`{"id":1,"method":"agent.subscribe"}`)
	for round := range 20 {
		m.trades.Emit(trade{})
		must(m.stdio.Read(make([]byte, 1))) // so the host is held in its write, and the next event must wait
		m.trades.Emit(trade{})
		r.send(`{"id":2,"method":"agent.subscribe","afterEventSequence":%d}`, 2*round)
		r.send("#") // once this is read, so is the request
		r.until(`{"id":2`)
		for i := range 2 {
			wantJSON(t, at(r.next(), "payload.sequence"), fmt.Sprint(2*round+i+1))
		}
	}
}

// A relay passes connections on to a surface that can be exchanged, and can cut them.
type relay struct {
	address string
	mu      sync.Mutex
	target  string
	conns   []net.Conn
}

func newRelay(t *testing.T, target string, config *tls.Config) *relay {
	r := &relay{target: target}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	u := must(url.Parse(target))
	r.address = u.Scheme + "://" + listener.Addr().String() + u.Path
	if u.Scheme == "ipc" {
		_ = listener.Close()
		path := shortDir(t) + "/r"
		listener, r.address = must(net.Listen("unix", path)), "ipc://"+path
	}
	var copying sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		r.cut("")
		copying.Wait()
	})
	copying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.join(near, &copying)
		}
	})
	return r
}

func (r *relay) join(near net.Conn, copying *sync.WaitGroup) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.target == "" {
		_ = near.Close()
		return
	}
	network, address := "tcp", must(url.Parse(r.target)).Host
	if path, ok := strings.CutPrefix(r.target, "ipc://"); ok {
		network, address = "unix", path
	}
	far := must(net.Dial(network, address))
	r.conns = append(r.conns, near, far)
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		copying.Go(func() {
			_, _ = bufio.NewReader(ends[0]).WriteTo(ends[1])
			_ = ends[1].Close()
		})
	}
}

// cut ends every connection. New ones go to the target, or without one are dropped.
func (r *relay) cut(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.target, r.conns = target, nil
}

func dialURL(t *testing.T, address string, options ...client.Option) *client.Client {
	c := must(client.Dial(t.Context(), address, options...))
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestSubscribeReconnectsAndResumes(t *testing.T) {
	for _, transport := range dialled[:5] {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			m := newMarket(t)
			r := newRelay(t, m.Address(transport), nil)
			var retries atomic.Int64
			events := must(client.Subscribe[trade](t.Context(), dialURL(t, r.address), client.Subscription{
				Names: []string{"trade"}, OnRetry: func(error) {
					if retries.Add(1) == 2 { // so one attempt has failed
						r.cut(m.Address(transport))
					}
				},
			}))
			next, stop := iter.Pull2(events)
			defer stop()
			r.cut("") // before any event
			for price := range int64(3) {
				m.trades.Emit(trade{"A", price})
				if e, err, _ := next(); err != nil || e.Gap != nil || e.Data.Price != price {
					t.Fatalf("trade %d came as %+v, %v", price, e, err)
				}
				r.cut(m.Address(transport))
			}

			restarted := newMarket(t)
			restarted.Emit(agent.Event{Name: "trade", Data: object{"price": "high"}})
			restarted.trades.Emit(trade{"B", 9})
			r.cut(restarted.Address(transport))
			if e, err, _ := next(); err != nil || e.Gap == nil || !e.Gap.Restarted {
				t.Fatalf("a restart gave %+v, %v", e, err)
			}
			_, err, _ := next()
			wantError(t, err, agent.CodeInternal, agent.ReasonBadResult, "trade", "price")
			if e, err, _ := next(); err != nil || e.Data.Price != 9 {
				t.Fatalf("after data that does not fit came %+v, %v", e, err)
			}

			r.cut(newLab(t).Address(transport)) // which has no such event
			_, err, _ = next()
			wantError(t, err, agent.CodeInvalidArgument, agent.ReasonBadRequest, "trade")
			if _, _, more := next(); more {
				t.Error("the events go on after a refusal")
			}
		})
	}
}

func TestSubscribeEndsWithItsContextWhileItRetries(t *testing.T) {
	r := newRelay(t, newMarket(t).HTTPURL(), nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	events := must(client.Subscribe[any](ctx, dialURL(t, r.address), client.Subscription{OnRetry: func(error) { cancel() }}))
	r.cut("")
	for e, err := range events {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestSubscribeRefusesAHostThatCannotResume(t *testing.T) {
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, ": connected\n\n") }))
	defer old.Close()
	_, err := client.Subscribe[any](t.Context(), dialURL(t, old.URL), client.Subscription{})
	wantError(t, err, agent.CodeUnknownMethod, agent.ReasonUnknownMethod, "use Events")
}

func TestTheClientTakesATLSConfig(t *testing.T) {
	certified := httptest.NewUnstartedServer(nil)
	certified.EnableHTTP2 = true
	certified.StartTLS()
	defer certified.Close()
	trusting := &tls.Config{RootCAs: x509.NewCertPool(), NextProtos: []string{"h2"}}
	trusting.RootCAs.AddCert(certified.Certificate())
	for _, transport := range []string{document.HTTP, document.WebSocket} {
		def := surface.Define("secure")
		trades := surface.Event[trade](def, "trade", "")
		s := surfacetest.Attach(t, def, surface.HTTP(0))
		address := strings.Replace(newRelay(t, s.Address(transport), certified.TLS).address, "://", "s://", 1)
		c := dialURL(t, address, client.TLS(trusting))
		next := pullTyped[trade](t, c, client.Subscription{})
		trades.Emit(trade{"A", 1})
		if hello, e := must(c.Hello(t.Context())), next(); hello.SurfaceID != "secure" || e.Data.Symbol != "A" {
			t.Errorf("%s gave %+v and %+v", address, hello, e)
		}
		wary, err := client.Dial(t.Context(), address)
		if err == nil {
			_, err = wary.Hello(t.Context())
		}
		wantWords(t, fmt.Sprint(err), "certificate")
	}
}
