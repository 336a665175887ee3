package cluster

// What is known of the other members, and which of them owns a key.
//
// The library drops messages silently when a connection breaks. So every break, in either direction, ends the wait of
// every call to that member: ours at once, and its own at the next health check.

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
)

// forgetAfter is how long a silent member is still polled, unless Config.Join or Config.Provider names it.
const forgetAfter = 10 * time.Minute

// maxLoggedFailures bounds the warnings about one member until it answers again.
const maxLoggedFailures = 8

// A peer is an address at which there is, was or may be a member.
type peer struct {
	address string
	pid     *actor.PID
	health  *grpc.ClientConn

	process string
	// incarnation makes its id new each time that it is dropped, because the library never takes an id back.
	incarnation int
	listed      bool // the library counts it as a member
	leaving     bool // it has said that it is closing
	suspect     bool // the connection broke, and it has not answered since
	standing    standing
	lastSeen    time.Time
	failures    []string // the kinds of failure that were logged since it last answered

	lost        chan struct{} // closed, and replaced, whenever a message may have been lost
	breaks      int
	theirBreaks int

	eventsFrom string // the process whose events nextEvent counts
	nextEvent  uint64
}

func (p *peer) loseCalls() {
	close(p.lost)
	p.lost = make(chan struct{})
}

func (p *peer) broke() {
	p.breaks++
	p.suspect = true
	p.loseCalls()
}

// peerAt returns the peer at an address, which is polled from then on. It returns nil for this member's own address,
// and for one that it may not dial.
func (m *Member) peerAt(address string) *peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.peers[address]; p != nil || address == m.address || m.ctx.Err() != nil {
		return p
	}
	if usual, err := m.config.admitPeer(address); err != nil || usual != address {
		return nil
	}
	health, err := grpc.NewClient("passthrough:///"+address, m.config.dialOptions()...)
	if err != nil {
		return nil
	}
	m.peers[address] = &peer{address: address, pid: actor.NewPID(address, actorName), health: health, lastSeen: time.Now(), lost: make(chan struct{})}
	return m.peers[address]
}

func (m *Member) knownPeer(address string) *peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peers[address]
}

func (m *Member) allPeers() []*peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.peers))
}

// checkPassed notes a peer's answer to a health check, and returns its id, or "" if Config.Provider rules it out.
func (m *Member) checkPassed(p *peer, r *healthReport) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Process != p.process || r.Breaks != p.theirBreaks {
		p.loseCalls()
	}
	p.leaving = p.leaving && r.Process == p.process
	p.process, p.theirBreaks, p.suspect, p.lastSeen, p.failures = r.Process, r.Breaks, false, time.Now(), nil
	if m.registry != nil && !p.standing.admits(r) {
		return ""
	}
	return fmt.Sprintf("%s/%d", p.process, p.incarnation)
}

// checkFailed notes that a peer failed a health check. It logs each kind of failure once: a member that was not yet
// running may then start with a wrong certificate.
func (m *Member) checkFailed(p *peer, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kind := strings.Join(strings.FieldsFunc(err.Error(), unicode.IsDigit), "") // ports and times differ at each try
	if len(p.failures) < maxLoggedFailures && !slices.Contains(p.failures, kind) && !p.leaving && m.ctx.Err() == nil {
		p.failures = append(p.failures, kind)
		m.log.Warn("a member of the cluster is out of reach", "member", p.address, "error", err)
	}
	if !p.listed && p.standing != registered && time.Since(p.lastSeen) > forgetAfter && !slices.Contains(m.config.Join, p.address) {
		delete(m.peers, p.address)
		_ = p.health.Close()
	}
}

// observe follows the library's events. It subscribes after the library's own handlers, so by the time that it hears
// of a broken connection, no more can be sent on it.
func (m *Member) observe(event any) {
	switch e := event.(type) {
	case *remote.EndpointTerminatedEvent:
		m.mu.Lock()
		defer m.mu.Unlock()
		if p := m.peers[e.Address]; p != nil {
			p.broke()
		}
	case *protocluster.ClusterTopology:
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, left := range e.Left {
			if p := m.peers[left.Address()]; p != nil {
				p.listed = false
				p.broke()
				// A restart leaves and joins in one step, under an id that must then stay.
				if !slices.ContainsFunc(e.Joined, func(joined *protocluster.Member) bool { return joined.Address() == p.address }) {
					p.incarnation++
				}
				m.abandon(p.address)
			}
		}
		for _, member := range e.Members {
			if p := m.peers[member.Address()]; p != nil {
				p.listed = true
			}
		}
		m.rebuildRing()
	}
}

// leaves takes a peer's keys away at once, without waiting for it to fail a check.
func (m *Member) leaves(p *peer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !p.leaving {
		p.leaving = true
		if m.ring.Load() != nil {
			m.rebuildRing()
		}
	}
}

// A ring is one division of the keys. It never changes.
type ring struct {
	hash      *protocluster.Rendezvous
	owners    map[string]*peer // by their names in hash; this member's is nil
	addresses []string
	others    []*peer       // all that get events, also those that are leaving
	replaced  chan struct{} // closed when there is a newer ring
}

func (r *ring) owner(key string) *peer {
	return r.owners[r.hash.GetByClusterIdentity(&protocluster.ClusterIdentity{Kind: actorName, Identity: key})]
}

func newRing(self string, others []*peer) *ring {
	r := &ring{hash: protocluster.NewRendezvous(), owners: map[string]*peer{}, others: others, replaced: make(chan struct{})}
	var members protocluster.Members
	add := func(address string, p *peer) {
		// The library's hash is FNV with the address last. Given ports 7001 to 7003, one member would get half the keys.
		digest := sha256.Sum256([]byte(address))
		member := &protocluster.Member{Id: address, Host: fmt.Sprintf("%x", digest[:8]), Kinds: []string{actorName}}
		members, r.addresses, r.owners[member.Address()] = append(members, member), append(r.addresses, address), p
	}
	add(self, nil)
	for _, p := range others {
		if !p.leaving {
			add(p.address, p)
		}
	}
	r.hash.UpdateMembers(members)
	slices.Sort(r.addresses)
	return r
}

// rebuildRing is called with the lock held.
func (m *Member) rebuildRing() {
	next := newRing(m.address, slices.DeleteFunc(slices.Collect(maps.Values(m.peers)), func(p *peer) bool { return !p.listed }))
	previous := m.ring.Swap(next)
	if previous == nil {
		close(m.joined)
	} else {
		close(previous.replaced)
	}
	if m.ctx.Err() == nil && (previous == nil || !slices.Equal(previous.addresses, next.addresses)) {
		m.log.Info("the cluster's members", "count", len(next.addresses), "members", next.addresses)
	}
}
