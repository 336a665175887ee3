package document

import (
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/agentsurface/agentsurface/codecs"
)

// The transports' names, in announcements, health and metrics.
const (
	HTTP      = "http"
	SSE       = "sse"
	WebSocket = "ws"
	IPC       = "ipc"
	TCP       = "tcp"
	JSONRPC   = "rpc"
	Stdio     = "stdio"
	MCPStdio  = "mcp"
	MCPHTTP   = "mcp-http"
	InProcess = "inprocess"
)

// An Announcement says who is attached, and where.
type Announcement struct {
	SurfaceID       string   `json:"surfaceId"`
	ProtocolVersion string   `json:"protocolVersion"`
	AppID           string   `json:"appId"`
	AppTitle        string   `json:"appTitle"`
	ProcessID       int      `json:"processId"`
	Capabilities    []string `json:"capabilities"`
	Description     string   `json:"description,omitempty"`
	HTTPPort        int      `json:"httpPort,omitempty"`
	TCPPort         int      `json:"tcpPort,omitempty"`
	DocumentURL     string   `json:"documentUrl,omitempty"`
	WebSocketURL    string   `json:"webSocketUrl,omitempty"`

	PID int `json:"pid"`
	// Transports names those that are up now.
	Transports []string `json:"transports"`
	// Addresses maps their names to URLs: http://, ws://, tcp://, jsonrpc:// and ipc://.
	Addresses map[string]string `json:"addresses"`
	// AttachedAtUTC, with PID, tells one attachment from another.
	AttachedAtUTC time.Time `json:"attachedAtUtc"`
	// DocumentHash is empty if only the markers of another implementation were found.
	DocumentHash string `json:"documentHash"`
}

// A Status is the state of one transport.
type Status struct {
	Name        string `json:"name"`
	Address     string `json:"address,omitempty"`
	Up          bool   `json:"up"`
	Connections int    `json:"connections"`
	Restarts    int    `json:"restarts"`
	// Error is why it is down.
	Error string `json:"error,omitempty"`
}

// Announce returns the announcement of this process's surface.
func (d *Document) Announce(transports []Status, attached time.Time) Announcement {
	a := Announcement{
		SurfaceID: d.SurfaceID, ProtocolVersion: d.ProtocolVersion, AppID: d.Hello.AppID, AppTitle: d.Hello.AppTitle,
		ProcessID: os.Getpid(), PID: os.Getpid(), Capabilities: d.Capabilities, Description: d.Description,
		Addresses: map[string]string{}, AttachedAtUTC: attached.UTC(), DocumentHash: d.Hash,
	}
	for _, t := range transports {
		if t.Up {
			a.add(t.Name, t.Address)
		}
	}
	return a
}

func (a *Announcement) add(transport, address string) {
	a.Transports, a.Addresses[transport] = append(a.Transports, transport), address
	switch transport {
	case HTTP:
		a.HTTPPort, a.DocumentURL = port(address), address+"/agent/document"
	case WebSocket:
		a.WebSocketURL = address
	case TCP:
		a.TCPPort = port(address)
	}
}

// Hello returns the result of agent.hello.
func (a *Announcement) Hello() *codecs.Hello {
	bound := func(port int) *int {
		if port == 0 {
			return nil
		}
		return &port
	}
	return &codecs.Hello{
		ProtocolVersion: a.ProtocolVersion, AppID: a.AppID, AppTitle: a.AppTitle, ProcessID: a.ProcessID,
		Capabilities: a.Capabilities, SurfaceID: a.SurfaceID, Description: a.Description,
		HTTPPort: bound(a.HTTPPort), TCPPort: bound(a.TCPPort),
		DocumentURL: a.DocumentURL, WebSocketURL: a.WebSocketURL, DocumentHash: a.DocumentHash,
	}
}

// IPCScheme starts the URL of a LocalIpc endpoint. What follows, unescaped, is a socket's path or a pipe's name.
const IPCScheme = "ipc://"

func port(address string) int {
	u, err := url.Parse(address)
	if err != nil {
		return 0
	}
	n, _ := strconv.Atoi(u.Port())
	return n
}

// isLocal reports whether an address stays on this machine.
func isLocal(address string) bool {
	if endpoint, ok := strings.CutPrefix(address, IPCScheme); ok { // a UNC path names another machine's pipe
		slashed := strings.ReplaceAll(endpoint, `\`, "/")
		return endpoint != "" && (!strings.HasPrefix(slashed, "//") || strings.HasPrefix(slashed, "//./pipe/"))
	}
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
