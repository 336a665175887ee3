package quiddity

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/r3"
	"github.com/agentsurface/agentsurface/internal/spare"
	"github.com/agentsurface/agentsurface/surface"
)

// Packed arrays are little-endian, with no padding.

func vecAt(b []byte) r3.Vec {
	_ = b[23]
	return r3.V(math.Float64frombits(binary.LittleEndian.Uint64(b)), math.Float64frombits(binary.LittleEndian.Uint64(b[8:])),
		math.Float64frombits(binary.LittleEndian.Uint64(b[16:])))
}

func putFloat64(b []byte, x float64) { binary.LittleEndian.PutUint64(b, math.Float64bits(x)) }

// packedHits holds a distance, a face, a normal and, in a scene, an item for each of some queries.
type packedHits struct {
	Distances []byte `json:"distances" jsonschema:"a float64 each, in mm"`
	Faces     []byte `json:"faces" jsonschema:"an int32 each"`
	Normals   []byte `json:"normals" jsonschema:"three float32 each, outward"`
	Items     []byte `json:"items,omitzero" jsonschema:"with a scene, an int32 each: the index of the item"`
}

// hitBytes is the size of one packed hit with its item.
const hitBytes = 8 + 4 + 12 + 4

// packedMemory is the bytes behind a packed answer. A simulator asks for batch after
// batch, whose garbage would cost more than some of the rays do, so they are reused.
type packedMemory struct{ bytes []byte }

var spareMemory spare.Pool[packedMemory]

// inPacked is the part of an answer whose arrays lie in a packedMemory.
type inPacked struct{ memory *packedMemory }

// Recycle implements agent.Recycler.
func (p inPacked) Recycle() { spareMemory.Put(p.memory) }

// Lends implements typed.Lender. A client that does not read must not hold on to the memory of an earlier, larger answer.
func (p inPacked) Lends() bool { return cap(p.memory.bytes) <= len(p.memory.bytes)*5/4 }

// newPackedHits returns room for n hits, every one of which must then be written, and for extra bytes after them.
func newPackedHits(n int, items bool, extra int) (p packedHits, rest []byte, memory *packedMemory) {
	if memory = spareMemory.Get(); memory == nil {
		memory = &packedMemory{[]byte{}}
	}
	memory.bytes = slices.Grow(memory.bytes[:0], hitBytes*n+extra)[:hitBytes*n+extra]
	rest = memory.bytes
	take := func(size int) (b []byte) {
		b, rest = rest[:size*n:size*n], rest[size*n:]
		return b
	}
	p = packedHits{take(8), take(4), take(12), take(4)}
	if !items {
		p.Items = nil
	}
	return p, rest, memory
}

func (p *packedHits) put(i, item int, hit geometry.Hit) {
	putFloat64(p.Distances[8*i:], hit.Distance)
	binary.LittleEndian.PutUint32(p.Faces[4*i:], uint32(int32(hit.Face)))
	b := p.Normals[12*i:][:12]
	binary.LittleEndian.PutUint32(b, math.Float32bits(float32(hit.Normal.X)))
	binary.LittleEndian.PutUint32(b[4:], math.Float32bits(float32(hit.Normal.Y)))
	binary.LittleEndian.PutUint32(b[8:], math.Float32bits(float32(hit.Normal.Z)))
	if p.Items != nil {
		binary.LittleEndian.PutUint32(p.Items[4*i:], uint32(int32(item)))
	}
}

// packedCost is that of an answer of n queries, each of some bytes.
func packedCost(n, bytes int) agent.Cost {
	// Fewer queries than this take less than a millisecond.
	const heavy = 2000
	return agent.Cost{Memory: int64(n) * int64(bytes), Reply: int64(n) * int64(bytes), CPU: n >= heavy}
}

// countPacked returns how many items of some float64s each a parameter holds.
func countPacked(field string, data []byte, numbers int, layout string) (int, error) {
	if len(data)%(8*numbers) != 0 {
		return 0, badRequest(field, "%s has %d bytes, which is not a multiple of %d; give %s as little-endian float64", field, len(data), 8*numbers, layout)
	}
	return len(data) / (8 * numbers), nil
}

const (
	// inlineRays is the largest batch that is cast on its connection's goroutine. On most parts it takes a few hundred
	// microseconds, to which the hand-overs would add half.
	inlineRays = 1024
	// inlineTime is how long such a batch may be expected to take, while the connection's other quick calls wait.
	inlineTime = 2 * time.Millisecond
)

// castsQuickly reports whether n rays may be cast inline, going by the part's latest batch. Its first may build a tree.
func (e *entry) castsQuickly(n int) bool {
	each := time.Duration(e.rayTime.Load())
	return n <= inlineRays && each > 0 && time.Duration(n)*each <= inlineTime
}

type castParams struct {
	onScene
	Rays        []byte   `json:"rays" jsonschema:"six little-endian float64 a ray: its origin, then its direction at any length"`
	MaxDistance *float64 `json:"max_distance" minimum:"0" jsonschema:"a hit beyond this many mm is a miss"`
}

type castAnswer struct {
	packedHits
	aboutScene
	inPacked
}

func (h *Host) defineCast() {
	sceneTool(h, "cast", "Cast packed rays",
		"For programs: gives the first hit of each of many packed rays, on a part or a scene. A miss has distance -1, face -1 and a zero normal.",
		h.cast, surface.Quick(), surface.Unlisted())
}

func (in castParams) cost(partSize) agent.Cost { return packedCost(len(in.Rays)/48, hitBytes) }

func (h *Host) cast(ctx context.Context, in castParams) (*castAnswer, error) {
	n, err := countPacked("rays", in.Rays, 6, "each ray's origin and direction")
	if err != nil {
		return nil, err
	}
	if agent.Inline(ctx) {
		if e := h.cache.peek(partKey{path: in.Path}); e == nil || in.isScene() || !e.castsQuickly(n) {
			return nil, agent.ErrHandOff
		}
	}
	scene, about, err := h.scene(ctx, in.onScene)
	if err != nil {
		return nil, err
	}
	limit := math.Inf(1)
	if in.MaxDistance != nil {
		limit = *in.MaxDistance
	}
	a := &castAnswer{aboutScene: about}
	a.packedHits, _, a.memory = newPackedHits(n, in.isScene(), 0)
	began := time.Now()
	err = scene.CastPacked(ctx, in.Rays, limit, geometry.PackedHits(a.packedHits))
	if e := h.cache.peek(partKey{path: in.Path}); e != nil && n > 0 {
		e.rayTime.Store(int64(time.Since(began))/int64(n) + 1)
	}
	return a, err
}

// Prose implements agent.Proser.
func (a *castAnswer) Prose() string {
	var t text
	t.add("Cast ", counted(len(a.Faces)/4, "ray"), ". The hits are packed in the structured answer.")
	return t.end(a.warned)
}

type closestParams struct {
	onScene
	Points []byte `json:"points" jsonschema:"three little-endian float64 a point"`
}

type closestAnswer struct {
	packedHits
	Points []byte `json:"points" jsonschema:"three float64 each: the closest point of the part or the scene"`
	aboutScene
	inPacked
}

func (h *Host) defineClosest() {
	sceneTool(h, "closest", "Find closest points",
		"For programs: gives the nearest point of a part or a scene to each of many packed points. A distance is negative inside a solid.",
		h.closest, surface.Unlisted())
}

func (in closestParams) cost(partSize) agent.Cost {
	// A point takes as long as several rays, and on a spline as long as many.
	const heavy = 200
	cost := packedCost(len(in.Points)/24, hitBytes+24)
	cost.CPU = len(in.Points)/24 >= heavy
	return cost
}

func (h *Host) closest(ctx context.Context, in closestParams) (*closestAnswer, error) {
	n, err := countPacked("points", in.Points, 3, "each point's X, Y and Z")
	if err != nil {
		return nil, err
	}
	if in.isScene() && len(in.Scene) == 0 {
		return nil, badRequest("scene", "the scene is empty, so nothing is closest; give it an item")
	}
	scene, about, err := h.scene(ctx, in.onScene)
	if err != nil {
		return nil, err
	}
	a := &closestAnswer{aboutScene: about}
	a.packedHits, a.Points, a.memory = newPackedHits(n, in.isScene(), 24*n)
	return a, scene.Closest(ctx, n, func(i int) r3.Vec { return vecAt(in.Points[24*i:]) },
		func(i, item int, near geometry.Near, side geometry.Side) {
			if side == geometry.Inside {
				near.Distance = -near.Distance
			}
			a.put(i, item, geometry.Hit{Distance: near.Distance, Face: near.Face, Normal: near.Normal})
			for k, x := range near.Point.Array() {
				putFloat64(a.Points[24*i+8*k:], x)
			}
		})
}

// Prose implements agent.Proser.
func (a *closestAnswer) Prose() string {
	var t text
	t.add("Found the closest point to ", counted(len(a.Faces)/4, "point"), ". They are packed in the structured answer.")
	return t.end(a.warned)
}
