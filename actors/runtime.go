// Package actors runs a Host behind supervised actors, and maps each method to it.
//
//	root ─┬─ a supervisor for each transport ─┬─ listener
//	      │                                   └─ connections ─ inline worker
//	      ├─ host ─┬─ the one worker of ordinary actions
//	      │        └─ the pool of concurrent ones
//	      └─ event bus
//
// Every accepted request gets exactly one reply, and what a client can make the runtime hold is bounded. Whatever
// must outlive a restart (queues, the replay ring, subscriptions, the retry table) lives outside the actors.
//
// Applications use package surface. This package is for transports.
package actors

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/fault"
)

// Config is what a Runtime needs beside its host. The zero value works.
type Config struct {
	Limits agent.Limits
	Logger *slog.Logger
	// System is the application's own actor system, or nil for a private one.
	System *actor.ActorSystem
	// MainLoop leaves ordinary actions for Drain to run.
	MainLoop bool
	// ReadOnly refuses every action whose safety class is not Read.
	ReadOnly bool
	// SessionAliases accepts session.hello and the like.
	SessionAliases bool
	// Token, if set, must be presented on every network transport.
	Token string
	// Execute, if set, stands between the runtime and Host.Execute for the actions that the host lists.
	Execute func(ctx context.Context, action *agent.Action, cmd agent.Command) (agent.Result, error)
	// Emitted, if set, sees each event that the application emits. It must not block.
	Emitted func(agent.Event)
}

// The phases of a runtime, in order.
const (
	serving  int32 = iota
	draining       // new requests are refused, and accepted ones finish
	aborting       // time is up: what is left fails
)

// A Runtime serves one Host.
type Runtime struct {
	config Config
	limits agent.Limits
	host   agent.Host
	log    *slog.Logger
	inject fault.Injector
	budget *codecs.Budget
	token  [sha256.Size]byte

	system *actor.ActorSystem
	root   *supervisor
	serial *lane
	pool   *lane
	bus    *bus

	base       context.Context // the parent of every action's context
	cancelBase context.CancelFunc
	ended      *request // stands in for those that were recycled
	attached   time.Time
	phase      atomic.Int32
	closing    chan struct{}
	close      func() error

	catalog atomic.Pointer[catalog]
	stale   atomic.Bool // a refresh of the catalog is queued
	gate    gate
	watches watchTable
	retries retryTable
	metrics *metrics

	mu          sync.Mutex // guards what follows
	ports       []*Port
	listeners   []*listener
	site        document.Site
	announce    func(document.Announcement)
	unsubscribe func()
	publishing  sync.Mutex // orders the calls of announce
}

// New starts the actors of a host. It fails if the host's definition is wrong. Only the values of ctx are used.
// Call Listen for each transport, and then Start.
func New(ctx context.Context, host agent.Host, config Config) (*Runtime, error) {
	if err := checkLimits(config.Limits); err != nil {
		return nil, err
	}
	rt := &Runtime{
		config: config, limits: config.Limits.WithDefaults(), host: host, log: cmp.Or(config.Logger, slog.Default()),
		inject: fault.From(ctx), token: sha256.Sum256([]byte(config.Token)), system: config.System,
		attached: time.Now(), closing: make(chan struct{}),
	}
	rt.budget, rt.metrics = codecs.NewBudget(rt.limits.BufferedBytes), newMetrics(rt)
	first, err := rt.newCatalog(host.Hello(), host.Actions())
	if err != nil {
		return nil, err
	}
	rt.catalog.Store(first)
	rt.log = rt.log.With("surface", first.document.SurfaceID)
	if rt.system == nil { // its own log would repeat ours, and print the payloads of dead letters
		rt.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
			return slog.New(slog.DiscardHandler)
		}))
	}
	rt.base, rt.cancelBase = context.WithCancel(context.WithoutCancel(ctx))
	rt.ended = newEnded(rt)
	rt.close = sync.OnceValue(rt.shutDown)
	rt.root = newRoot(rt, first.document.SurfaceID)
	hostActor := rt.root.branch("host")
	rt.serial = newLane(rt, hostActor, onSerial, fault.Host, 1)
	rt.pool = newLane(rt, hostActor, onPool, fault.Worker, rt.limits.Workers)
	if config.MainLoop {
		rt.serial.most = 0
	}
	rt.bus = newBus(rt)
	return rt, nil
}

func checkLimits(limits agent.Limits) error {
	for field, limit := range reflect.ValueOf(limits).Fields() {
		if limit.Int() < 0 {
			return fmt.Errorf("the limit %s is negative; leave it zero for its default", field.Name)
		}
	}
	return nil
}

// Start begins to serve the transports that are bound. announce is called now, and again whenever the announcement
// changes. The site's addresses are filled in here.
func (rt *Runtime) Start(site document.Site, announce func(document.Announcement)) error {
	site.Addresses, site.NeedsToken = map[string]string{}, rt.NeedsToken()
	for _, status := range rt.Health() {
		site.Addresses[status.Name] = status.Address
	}
	rt.mu.Lock()
	rt.site, rt.announce = site, announce
	rt.mu.Unlock()
	// A change of actions from here on is queued behind this first reading.
	rt.stale.Store(true)
	var changed atomic.Bool
	unsubscribe := rt.host.Subscribe(func(e agent.Event) {
		changed.CompareAndSwap(false, announcesActions(&e))
		rt.Emit(e)
	})
	rt.mu.Lock()
	rt.unsubscribe = unsubscribe
	listeners := rt.listeners
	rt.mu.Unlock()
	next, err := rt.newCatalog(rt.host.Hello(), rt.host.Actions())
	if err != nil {
		return err
	}
	rt.catalog.Store(next)
	if rt.stale.Store(false); changed.Load() {
		rt.Emit(agent.ActionsChanged())
	}
	for _, l := range listeners {
		l.start()
	}
	rt.publish()
	return nil
}

// publish passes on the current announcement.
func (rt *Runtime) publish() {
	rt.publishing.Lock()
	defer rt.publishing.Unlock()
	rt.mu.Lock()
	announce := rt.announce
	rt.mu.Unlock()
	if announce != nil {
		announce(rt.Announcement())
	}
}

// StopAnnouncing returns once announce will never be called again.
func (rt *Runtime) StopAnnouncing() {
	rt.publishing.Lock()
	defer rt.publishing.Unlock()
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.announce = nil
}

// Document returns the current document.
func (rt *Runtime) Document() *document.Document { return rt.catalog.Load().document }

// Announcement returns the current announcement.
func (rt *Runtime) Announcement() document.Announcement {
	return rt.Document().Announce(rt.Health(), rt.attached)
}

// Limits returns the limits in force.
func (rt *Runtime) Limits() agent.Limits { return rt.limits }

// Budget returns the count of bytes that all connections hold.
func (rt *Runtime) Budget() *codecs.Budget { return rt.budget }

// Context has the values given to New, and ends when Close gives up waiting.
func (rt *Runtime) Context() context.Context { return rt.base }

// Logger returns the surface's log.
func (rt *Runtime) Logger() *slog.Logger { return rt.log }

// SessionAliases reports whether the session.* names are accepted.
func (rt *Runtime) SessionAliases() bool { return rt.config.SessionAliases }

// Closing is closed when Close begins.
func (rt *Runtime) Closing() <-chan struct{} { return rt.closing }

// NeedsToken reports whether the surface has a token.
func (rt *Runtime) NeedsToken() bool { return rt.config.Token != "" }

// Authenticate checks a token, in time that does not depend on the right one.
func (rt *Runtime) Authenticate(token []byte) *agent.Error {
	if sum := sha256.Sum256(token); !rt.NeedsToken() || subtle.ConstantTimeCompare(sum[:], rt.token[:]) == 1 {
		return nil
	}
	return errUnauthenticated()
}

func errUnauthenticated() *agent.Error {
	return agent.Errorf(agent.CodeUnauthenticated, agent.ReasonUnauthenticated,
		"this surface needs its token: send agent.auth {token} first, or over HTTP the header Authorization: Bearer TOKEN")
}

func errClosing() *agent.Error {
	return agent.Errorf(agent.CodeUnavailable, agent.ReasonClosing, "the surface is shutting down")
}

func announcesActions(e *agent.Event) bool {
	return e.Reason == agent.ReasonActions && e.Name == agent.EventChanged
}

// Emit publishes one of the application's events. It never blocks.
func (rt *Runtime) Emit(e agent.Event) {
	if announcesActions(&e) {
		if rt.stale.CompareAndSwap(false, true) {
			rt.serial.push(&request{rt: rt, method: &refreshMethod})
		}
		return
	}
	if rt.config.Emitted != nil {
		rt.config.Emitted(e)
	}
	rt.Relay(e)
}

// Relay publishes an event without showing it to Config.Emitted. An event without a name is agent.changed.
func (rt *Runtime) Relay(e agent.Event) {
	e.Name = cmp.Or(e.Name, agent.EventChanged)
	rt.bus.publish(&e)
}

// lastWrites is how long Close waits, after its deadline, for the errors that it has sent to be read.
const lastWrites = time.Second

// Close stops accepting, lets accepted requests finish within Limits.Drain, fails the rest, and stops the actors.
// It returns an error if an action ignored its context and still runs. It may be called again.
func (rt *Runtime) Close() error { return rt.close() }

func (rt *Runtime) shutDown() error {
	rt.StopAnnouncing()
	rt.mu.Lock()
	rt.phase.Store(draining)
	listeners, unsubscribe := rt.listeners, rt.unsubscribe
	rt.mu.Unlock()
	close(rt.closing)
	for _, l := range listeners {
		_ = l.transport.Close() // it may be down already
	}
	if rt.config.MainLoop {
		rt.serial.close()
	}
	deadline := time.Now().Add(rt.limits.Drain)
	quiet := func() bool { return rt.eachConn(nil) == 0 }
	rt.eachConn((*conn).kick)
	await(deadline, func() bool { return quiet() && rt.serial.idle() && rt.pool.idle() })

	rt.phase.Store(aborting)
	rt.serial.close()
	rt.pool.close()
	rt.eachConn((*conn).kick)
	rt.cancelBase()
	deadline = time.Now().Add(lastWrites)
	if !await(deadline, quiet) {
		rt.eachConn(func(c *conn) { go c.sever() })
	}
	for _, l := range listeners {
		if t, ok := l.transport.(interface{ Finish(deadline time.Time) }); ok {
			t.Finish(deadline)
		}
	}
	if unsubscribe != nil {
		unsubscribe()
	}
	rt.bus.closed.Store(true)
	deadline = time.Now().Add(lastWrites)
	await(deadline, quiet)
	if !rt.root.stop(deadline) {
		return errors.New("an action ignored its cancelled context, and is still running")
	}
	return nil
}

// await polls, which costs the request paths nothing, until done holds or the deadline passes.
func await(deadline time.Time, done func() bool) bool {
	for pause := 50 * time.Microsecond; !done(); pause = min(2*pause, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// eachConn calls visit, which must not block, for every connection in use, and counts them.
func (rt *Runtime) eachConn(visit func(*conn)) (n int) {
	for _, p := range rt.allPorts() {
		p.mu.Lock()
		for c := range p.conns {
			if !c.parked {
				if n++; visit != nil {
					visit(c)
				}
			}
		}
		p.mu.Unlock()
	}
	return n
}

func (rt *Runtime) allPorts() []*Port {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.ports
}
