package protocol_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/surface"
	"github.com/agentsurface/agentsurface/surface/client"
)

var page = surface.Console(fstest.MapFS{"index.html": {Data: []byte("<p>console")}})

// everyRoute lists each verb and path in the OpenAPI document, and those that it leaves out.
func everyRoute(t *testing.T, l *lab) (routes [][2]string) {
	for path, operations := range at(parse(t, string(l.Document().OpenAPI)), "paths").(object) {
		for verb := range operations.(object) {
			routes = append(routes, [2]string{strings.ToUpper(verb), path})
		}
	}
	return append(routes, [2]string{"POST", "/mcp"}, [2]string{"GET", "/mcp"}, [2]string{"POST", "/agent/rpc"}, [2]string{"GET", "/nowhere"})
}

func TestForeignHostsAndOriginsAreRefusedEverywhere(t *testing.T) {
	l := newLab(t, page, surface.AllowHosts("app.example"), surface.AllowOrigins("https://tools.example"))
	upgrade := []string{"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="}
	for _, route := range append(everyRoute(t, l), [2]string{"GET", "/console"}, [2]string{"OPTIONS", "/agent/command"}) {
		for _, header := range [][]string{
			{"Host", "other.example"}, {"Host", "localhost.other.example"}, {"Host", "192.0.2.1"},
			{"Origin", "http://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		} {
			if status, reply, _ := fetch(t, route[0], l.HTTPURL()+route[1], "{}", append(header, upgrade...)...); status != 403 || reply.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%v with %v gave %d", route, header, status)
			}
		}
	}
	for _, header := range [][]string{{"Host", "localhost:1"}, {"Host", "[::1]:1"}, {"Host", "APP.example:1"}, {"Origin", l.HTTPURL()}, {"Origin", "https://tools.example"}} {
		status, reply, _ := fetch(t, "GET", l.HTTPURL()+"/agent/hello", "", header...)
		if allowed := reply.Get("Access-Control-Allow-Origin"); status != 200 || (allowed == "https://tools.example") != (header[1] == "https://tools.example") {
			t.Errorf("%v gave %d, and allowed %q", header, status, allowed)
		}
	}
}

func TestAWebPageCannotPostToTheLinePorts(t *testing.T) {
	l := newLab(t, surface.Limits(agent.Limits{MessageBytes: 1 << 10}))
	const body = `{"jsonrpc":"2.0","id":1,"method":"agent.command","actionId":"add","params":{"actionId":"add"}}`
	for _, transport := range []string{document.TCP, document.JSONRPC} {
		for _, path := range []string{"/", "/" + strings.Repeat("x", 2<<10)} {
			r := dialRaw(t, l.Address(transport))
			r.send("POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: text/plain\r\n\r\n\n%s", path, body)
			if reply, _ := io.ReadAll(r); strings.Contains(string(reply), "result") {
				t.Errorf("%s answered %s", transport, reply)
			}
		}
	}
	wantJSON(t, must(l.connect(t, document.TCP).Snapshot(t.Context())).Document, `{"count":0}`)
}

func TestToken(t *testing.T) {
	l := newLab(t, page, surface.Token("sesame"))
	for _, route := range everyRoute(t, l) {
		if status, _, _ := fetch(t, route[0], l.HTTPURL()+route[1], "{}", "Authorization", "Bearer sesam"); status != 401 {
			t.Errorf("%v gave %d with a wrong token", route, status)
		}
	}
	if status, header, body := fetch(t, "GET", l.HTTPURL()+"/console", ""); status != 200 || body != "<p>console" || header.Get("Content-Security-Policy") == "" {
		t.Errorf("the console gave %d %q", status, body)
	}
	for _, transport := range []string{document.HTTP, document.WebSocket, document.TCP, document.JSONRPC} {
		for _, token := range []string{"", "wrong"} {
			c, err := client.Dial(t.Context(), l.Address(transport), client.Token(token))
			if err == nil {
				err = c.Call(t.Context(), "add", nil, nil)
				_ = c.Close()
			}
			wantError(t, err, agent.CodeUnauthenticated, agent.ReasonUnauthenticated)
		}
		must(client.Call[any](t.Context(), l.connect(t, transport, client.Token("sesame")), "where", nil))
	}
	wantJSON(t, must(l.connect(t, document.IPC).Snapshot(t.Context())).Document, `{"count":0}`)

	r := dialRaw(t, l.Address(document.TCP)) // a connection has one guess
	r.send("%s\n%s", `{"id":1,"method":"agent.auth","token":"no"}`, `{"id":2,"method":"agent.auth","token":"sesame"}`)
	if code := at(r.next(), "code"); code != "unauthenticated" {
		t.Errorf("got %v", code)
	}
	r.wantEnd()

	socket := dialSocket(t, l.WebSocketURL()) // as a browser must do it; no event comes before the token
	l.Emit(agent.Changed("secret"))
	if reply := socket.ask(`{"sequence":1,"method":"agent.auth","payload":{"token":"sesame"}}`); at(reply, "payload.ok") != true {
		t.Errorf("got %v", reply)
	}
}

// A listener that claims an address off loopback, so that the test binds none.
type remoteListener struct{ net.Listener }

func (remoteListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestOffLoopbackNeedsAToken(t *testing.T) {
	for _, option := range []func(net.Listener) surface.Option{surface.HTTPListener, surface.TCPListener, surface.JSONRPCListener} {
		ln := remoteListener{must(net.Listen("tcp", "127.0.0.1:0"))}
		_, err := surface.Attach(t.Context(), surface.Define("x"), option(ln), surface.NoMarkers())
		wantWords(t, fmt.Sprint(err), "needs a token")
	}
	_, err := surface.Attach(t.Context(), surface.Define("x"), surface.TCP(0), surface.BindTo("192.0.2.1"), surface.NoMarkers())
	wantWords(t, fmt.Sprint(err), "needs a token")
}

func TestReadOnly(t *testing.T) {
	each(t, frameWise, []surface.Option{surface.RefuseChanges()}, func(t *testing.T, l *lab, c *client.Client) {
		ctx := t.Context()
		wantError(t, c.Call(ctx, "add", nil, nil), agent.CodePermissionDenied, agent.ReasonReadOnly)
		wantError(t, must(c.Command(ctx, "add", nil)).Err(), agent.CodePermissionDenied, agent.ReasonReadOnly)
		wantError(t, must(c.Continue(ctx)).Err(), agent.CodePermissionDenied, agent.ReasonReadOnly)
		must(client.Call[any](ctx, c, "report", nil))
		wantJSON(t, must(c.Snapshot(ctx)).Document, `{"count":0}`)
	})
}
