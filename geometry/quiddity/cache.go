package quiddity

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// cache keeps parts by their absolute path. Every use checks that the files are
// still the ones that were read. A file is read once however many ask for it, and
// the reading stops when the last of them gives up.
type cache struct {
	files  *files
	read   geometry.Options
	panics *panicLog

	// byName takes a key, with its path as a client wrote it, to its *alias. It lets a call that
	// runs inline find its part without a lock. Most calls repeat the latest, which saves the hashing.
	byName sync.Map
	latest atomic.Pointer[alias]
	// epoch counts the loads, and is the clock by which use is dated.
	epoch, evictions atomic.Int64

	mu      sync.Mutex
	entries map[partKey]*entry
	loads   map[partKey]*load
	memory
}

// partKey names a file, and how it is read.
type partKey struct {
	// path is absolute, except in a key of byName.
	path string
	// meshUnit is the unit of an STL or OBJ file. It is empty for STEP.
	meshUnit string
	// saved says that the file is a saved recognition.
	saved bool
}

// alias is one spelling of a part's path. Its entry is nil once that is dropped.
type alias struct {
	name  partKey
	entry atomic.Pointer[entry]
}

// entry is one version of one part. That of a saved recognition has savedRevision in place of a Part.
type entry struct {
	*geometry.Part
	savedRevision *geometry.Revision
	partKey
	version version
	// centre and radius give a ball that holds the part.
	centre r3.Vec
	radius float64
	// size is what it had when it was loaded.
	size partSize
	used atomic.Int64
	// warm says that a nearest-point query has built what such queries need.
	warm atomic.Bool
	// rayTime is the nanoseconds that a ray of its latest batch took, or 0 before the first.
	rayTime atomic.Int64
	// recognised says that the part is known to keep its features.
	recognised atomic.Bool
	// results holds what tools have derived from it.
	results results

	// The cache's lock guards the rest. users counts the calls that hold it.
	aliases []*alias
	users   int
	// These are its shares of the ledger's partBytes and inUseBytes.
	bytes, inUseBytes int64
}

// memoryBytes returns the memory of the entry, with all that it keeps by now.
func (e *entry) memoryBytes() int64 {
	if e.saved {
		return e.size.bytes + e.results.bytes.Load()
	}
	return e.MemoryBytes() + e.results.bytes.Load()
}

// maxNames bounds the spellings of one path that get the quick lookup.
const maxNames = 8

// peek returns the part that a name last led to, or nil. It may be stale.
func (c *cache) peek(name partKey) *entry {
	if a := c.latest.Load(); a != nil && a.name == name {
		if e := a.entry.Load(); e != nil {
			return e
		}
	}
	found, ok := c.byName.Load(name)
	if !ok {
		return nil
	}
	a := found.(*alias)
	c.latest.Store(a)
	return a.entry.Load()
}

// get returns the part at a path, and holds it in the budget until the call ends.
// Inline, it hands off unless the part is at hand.
func (c *cache) get(ctx context.Context, path string) (*entry, error) {
	return c.lookup(ctx, partKey{path: path})
}

// getMesh is get for an STL or OBJ file in some unit.
func (c *cache) getMesh(ctx context.Context, path, unit string) (*entry, error) {
	return c.lookup(ctx, partKey{path: path, meshUnit: unit})
}

func (c *cache) lookup(ctx context.Context, name partKey) (e *entry, err error) {
	inline := agent.Inline(ctx)
	if e = c.peek(name); e == nil || !e.version.surelyCurrent(agent.Arrived(ctx)) {
		if inline {
			return nil, agent.ErrHandOff
		}
		if e, err = c.getOrLoad(ctx, partKey{c.files.absolute(name.path), name.meshUnit, name.saved}); err != nil {
			return nil, err
		}
		c.addName(e, name)
	}
	c.touch(e)
	if inline {
		return e, nil
	}
	if call := claimOf(ctx); call != nil {
		err = call.hold(e)
	}
	return e, err
}

func (c *cache) getOrLoad(ctx context.Context, key partKey) (*entry, error) {
	const maxAttempts = 3
	for attempt := 1; ; attempt++ {
		c.mu.Lock()
		e := c.entries[key]
		c.mu.Unlock()
		if e != nil && e.version.current(c.files) {
			return e, nil
		}
		e, started, err := c.load(ctx, key, e)
		// A load that was under way may have read the file before the write that this caller made.
		if started || attempt == maxAttempts || e == nil || e.version.current(c.files) {
			return e, err
		}
	}
}

func (c *cache) addName(e *entry, name partKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[e.partKey] == e && len(e.aliases) < maxNames && !slices.ContainsFunc(e.aliases, func(a *alias) bool { return a.name == name }) {
		a := &alias{name: name}
		a.entry.Store(e)
		e.aliases = append(e.aliases, a)
		c.byName.Store(name, a)
		c.latest.Store(a)
	}
}

func (c *cache) touch(e *entry) {
	// Writing only on a change keeps the entry's cache line shared between cores.
	if now := c.epoch.Load(); e.used.Load() != now {
		e.used.Store(now)
	}
}

// add puts a new entry in the cache. The caller holds the lock.
func (c *cache) add(e *entry) {
	c.entries[e.partKey] = e
	e.used.Store(c.epoch.Add(1))
	c.recount(e)
}

// drop takes an entry out of the cache. The caller holds the lock.
func (c *cache) drop(e *entry) {
	for _, a := range e.aliases {
		c.byName.CompareAndDelete(a.name, a)
		a.entry.Store(nil)
	}
	delete(c.entries, e.partKey)
	c.recount(e)
}

type cachedPart struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Faces  int    `json:"faces"`
	Memory int64  `json:"memory_bytes"`
}

type cacheState struct {
	Parts    []cachedPart `json:"parts" jsonschema:"the cached parts, the next to be dropped first"`
	Loading  []string     `json:"loading"`
	Memory   int64        `json:"memory_bytes" jsonschema:"of the parts, and of what is kept with them"`
	Reserved int64        `json:"reserved_bytes" jsonschema:"by the loads and calls in progress"`
	Budget   int64        `json:"budget_bytes"`
}

func (c *cache) snapshot(context.Context) (cacheState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := cacheState{Memory: c.partBytes, Reserved: c.reserved, Budget: c.budget}
	for key := range c.loads {
		state.Loading = append(state.Loading, key.path)
	}
	slices.Sort(state.Loading)
	for _, e := range c.oldestFirst() {
		state.Parts = append(state.Parts, cachedPart{e.path, fmt.Sprintf("%x", e.version.files[0].sum), e.size.faces, e.bytes})
	}
	return state, nil
}

// gauge returns a function that reads a figure under the lock.
func (c *cache) gauge(read func() int64) func() float64 {
	return func() float64 {
		c.mu.Lock()
		defer c.mu.Unlock()
		return float64(read())
	}
}
