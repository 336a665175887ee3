package quiddity

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/r3"
	"github.com/agentsurface/agentsurface/surface"
)

// pose places something in the caller's world, as MuJoCo does.
type pose struct {
	Position   point      `json:"position" default:"[0, 0, 0]" jsonschema:"in mm"`
	Quaternion [4]float64 `json:"quaternion" default:"[1, 0, 0, 0]" jsonschema:"w, x, y, z, at any length"`
}

// transform returns the pose's transform, or the identity for none. field names it in a refusal.
func (p *pose) transform(field string) (r3.Transform, error) {
	if p == nil {
		return r3.Identity(), nil
	}
	t := r3.Pose(r3.FromArray(p.Position), p.Quaternion)
	if q := p.Quaternion; !t.X.IsFinite() || !t.Origin.IsFinite() || math.IsInf(q[0]*q[0]+q[1]*q[1]+q[2]*q[2]+q[3]*q[3], 0) {
		return t, badRequest(field, "the %s has the quaternion %v, which is no rotation; give w, x, y, z, such as [1, 0, 0, 0]", field, q)
	}
	return t, nil
}

// Packed arrays are little-endian, with no padding.

func vecAt(b []byte) r3.Vec {
	_ = b[23]
	return r3.V(math.Float64frombits(binary.LittleEndian.Uint64(b)), math.Float64frombits(binary.LittleEndian.Uint64(b[8:])),
		math.Float64frombits(binary.LittleEndian.Uint64(b[16:])))
}

func putFloat64(b []byte, x float64) { binary.LittleEndian.PutUint64(b, math.Float64bits(x)) }

// packedHits holds a distance, a face and a normal for each of some queries.
type packedHits struct {
	Distances []byte `json:"distances" jsonschema:"a float64 each, in mm"`
	Faces     []byte `json:"faces" jsonschema:"an int32 each"`
	Normals   []byte `json:"normals" jsonschema:"three float32 each, outward"`
}

func newPackedHits(n int) packedHits { return packedHitsIn(make([]byte, 24*n)) }

func packedHitsIn(all []byte) packedHits {
	n := len(all) / 24
	return packedHits{all[: 8*n : 8*n], all[8*n : 12*n : 12*n], all[12*n:]}
}

func (p *packedHits) put(i int, distance float64, face int, normal r3.Vec) {
	putFloat64(p.Distances[8*i:], distance)
	binary.LittleEndian.PutUint32(p.Faces[4*i:], uint32(int32(face)))
	b := p.Normals[12*i:][:12]
	binary.LittleEndian.PutUint32(b, math.Float32bits(float32(normal.X)))
	binary.LittleEndian.PutUint32(b[4:], math.Float32bits(float32(normal.Y)))
	binary.LittleEndian.PutUint32(b[8:], math.Float32bits(float32(normal.Z)))
}

// countPacked returns how many items of some float64s each a parameter holds.
func countPacked(field string, data []byte, numbers int, layout string) (int, error) {
	if len(data)%(8*numbers) != 0 {
		return 0, badRequest(field, "%s has %d bytes, which is not a multiple of %d; give %s as little-endian float64", field, len(data), 8*numbers, layout)
	}
	return len(data) / (8 * numbers), nil
}

// inlineRays is the largest batch of rays that takes only microseconds.
const inlineRays = 128

type castParams struct {
	onPart
	Rays        []byte   `json:"rays" jsonschema:"six little-endian float64 a ray: its origin, then its direction at any length"`
	Pose        *pose    `json:"pose" jsonschema:"where the part is in the rays' world"`
	MaxDistance *float64 `json:"max_distance" minimum:"0" jsonschema:"a hit beyond this many mm is a miss"`
}

type castAnswer struct {
	packedHits
	warned
	memory []byte // of the packed hits
}

// A simulator casts batch after batch, whose garbage would cost a tenth of the time.
var spareCasts = sync.Pool{New: func() any { return new(castAnswer) }}

// newCastAnswer returns an answer for n rays, every one of which must then be put.
func newCastAnswer(n int, w warned) *castAnswer {
	a := spareCasts.Get().(*castAnswer)
	a.memory = slices.Grow(a.memory[:0], 24*n)[:24*n]
	a.packedHits, a.warned = packedHitsIn(a.memory), w
	return a
}

// Recycle implements agent.Recycler.
func (a *castAnswer) Recycle() { spareCasts.Put(a) }

func (h *Host) defineCast() {
	tool(h, "cast", "Cast packed rays",
		"For programs: gives the first hit of each of many packed rays. A miss has distance -1, face -1 and a zero normal.",
		cast, surface.Quick(), surface.Unlisted())
}

func cast(ctx context.Context, e *entry, in castParams) (*castAnswer, error) {
	n, err := countPacked("rays", in.Rays, 6, "each ray's origin and direction")
	if err != nil {
		return nil, err
	}
	if n > inlineRays && agent.Inline(ctx) {
		return nil, agent.ErrHandOff
	}
	place, err := in.Pose.transform("pose")
	if err != nil {
		return nil, err
	}
	limit, posed, rays := math.Inf(1), in.Pose != nil, in.Rays
	if in.MaxDistance != nil {
		limit = *in.MaxDistance
	}
	a := newCastAnswer(n, warned{e.Warnings()})
	return a, e.Cast(ctx, n, limit, func(i int) geometry.Ray {
		origin, direction := vecAt(rays[48*i:]), vecAt(rays[48*i+24:])
		if posed {
			origin, direction = place.LocalPoint(origin), place.LocalDir(direction)
		}
		return geometry.Ray{Origin: origin, Direction: direction}
	}, func(i int, hit geometry.Hit) {
		if posed {
			hit.Normal = place.Dir(hit.Normal)
		}
		a.put(i, hit.Distance, hit.Face, hit.Normal)
	})
}

// Prose implements agent.Proser.
func (a *castAnswer) Prose() string {
	var t text
	t.add("Cast ", counted(len(a.Faces)/4, "ray"), ". The hits are packed in the structured answer.")
	return t.end(a.warned)
}

type closestParams struct {
	onPart
	Points []byte `json:"points" jsonschema:"three little-endian float64 a point"`
	Pose   *pose  `json:"pose" jsonschema:"where the part is in the points' world"`
}

type closestAnswer struct {
	packedHits
	Points []byte `json:"points" jsonschema:"three float64 each: the closest point of the part"`
	warned
}

func (h *Host) defineClosest() {
	tool(h, "closest", "Find closest points",
		"For programs: gives the nearest point of the part to each of many packed points. A distance is negative inside a solid.",
		closest, surface.Unlisted())
}

func closest(ctx context.Context, e *entry, in closestParams) (*closestAnswer, error) {
	n, err := countPacked("points", in.Points, 3, "each point's X, Y and Z")
	if err != nil {
		return nil, err
	}
	place, err := in.Pose.transform("pose")
	if err != nil {
		return nil, err
	}
	a := &closestAnswer{newPackedHits(n), make([]byte, 24*n), warned{e.Warnings()}}
	return a, e.Closest(ctx, n, func(i int) r3.Vec { return place.LocalPoint(vecAt(in.Points[24*i:])) },
		func(i int, near geometry.Near, side geometry.Side) {
			if side == geometry.Inside {
				near.Distance = -near.Distance
			}
			a.put(i, near.Distance, near.Face, place.Dir(near.Normal))
			for k, x := range place.Point(near.Point).Array() {
				putFloat64(a.Points[24*i+8*k:], x)
			}
		})
}

// Prose implements agent.Proser.
func (a *closestAnswer) Prose() string {
	var t text
	t.add("Found the part's closest point to ", counted(len(a.Faces)/4, "point"), ". They are packed in the structured answer.")
	return t.end(a.warned)
}
