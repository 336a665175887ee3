// Package stream is what the transports over byte streams share: a listener that can come back on its address, and
// a connection that reads whole messages.
package stream

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"

	"github.com/agentsurface/agentsurface/actors"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/channels"
	"github.com/agentsurface/agentsurface/internal/fault"
	"github.com/agentsurface/agentsurface/internal/stack"
)

// A Listener accepts connections for one transport.
type Listener struct {
	rt   *actors.Runtime
	name string
	bind func() (net.Listener, error)

	mu      sync.Mutex
	current net.Listener // nil while it is down
	closed  bool
}

// NewListener returns a Listener that calls bind at first, and again whenever its socket has died.
func NewListener(rt *actors.Runtime, name string, bind func() (net.Listener, error)) *Listener {
	return &Listener{rt: rt, name: name, bind: bind}
}

// NewTCP returns a Listener at a network address. Off loopback, it refuses to bind without a token.
func NewTCP(rt *actors.Runtime, name string, at channels.Address) *Listener {
	used := false
	return NewListener(rt, name, func() (ln net.Listener, err error) {
		switch host := cmp.Or(at.Host, "127.0.0.1"); {
		case at.Listener != nil && used:
			return nil, errors.New("the application's listener is closed, and only the application can replace it")
		case at.Listener != nil:
			ln, used = at.Listener, true
			err = checkReach(rt, ln.Addr())
		default:
			var address *net.TCPAddr
			address, err = net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(at.Port)))
			if err != nil {
				return nil, err
			}
			if err = checkReach(rt, address); err != nil {
				return nil, err
			}
			ln, err = net.Listen("tcp", address.String())
			if err != nil && at.OrFree {
				address.Port = 0
				ln, err = net.Listen("tcp", address.String())
				if err == nil {
					rt.Logger().Warn("the default port is taken, so another is announced", "transport", name, "taken", at.Port, "address", ln.Addr())
				}
			}
			if err != nil {
				return nil, fmt.Errorf("%w; choose another port, or 0 for a free one", err)
			}
			at.Port, at.OrFree = ln.Addr().(*net.TCPAddr).Port, false
		}
		if err != nil {
			_ = ln.Close()
			return nil, err
		}
		return ln, nil
	})
}

func checkReach(rt *actors.Runtime, address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && !rt.NeedsToken() {
		return fmt.Errorf("%s can be reached from other machines, so the surface needs a token", address)
	}
	return nil
}

// Name returns the transport's name.
func (l *Listener) Name() string { return l.name }

// Bind binds unless the socket is still good, and returns host:port as a client on this machine would dial it.
func (l *Listener) Bind() (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil {
		ln, err := l.bind()
		if err != nil {
			return "", err
		}
		l.current = ln
	}
	if tcp, ok := l.current.Addr().(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(tcp.Port)), nil
	}
	return l.current.Addr().String(), nil
}

// Accept calls handle for each connection, on a goroutine of its own. It returns nil after Close.
func (l *Listener) Accept(handle func(net.Conn)) error {
	l.mu.Lock()
	ln := l.current
	l.mu.Unlock()
	dead := true // unless the error shows that the socket is good, as when the process is out of descriptors
	defer func() {
		if dead {
			_ = l.drop()
		}
	}()
	inject := fault.From(l.rt.Context())
	for ln != nil {
		conn, err := ln.Accept()
		if err != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.closed {
				return nil
			}
			passing, ok := errors.AsType[interface {
				error
				Temporary() bool
			}](err)
			dead = !ok || !passing.Temporary()
			return err
		}
		go func() {
			stack.Grow()
			if !l.rt.Contain("connection", func() { handle(conn) }) {
				_ = conn.Close()
			}
		}()
		inject.Check(fault.Listener, l.name)
	}
	return nil
}

func (l *Listener) drop() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ln := l.current
	l.current = nil
	if ln == nil {
		return nil
	}
	return ln.Close()
}

// Close stops accepting, for good.
func (l *Listener) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	return l.drop()
}

// A Transport serves a protocol on a Listener.
type Transport struct {
	*Listener
	Scheme string // of its URL, with the "://"
	Open   func(net.Conn) agent.Channel
}

// Listen implements agent.Transport.
func (t *Transport) Listen() (string, error) {
	address, err := t.Bind()
	return t.Scheme + address, err
}

// Serve implements agent.Transport.
func (t *Transport) Serve(serve func(agent.Channel)) error {
	return t.Accept(func(conn net.Conn) { serve(t.Open(conn)) })
}
