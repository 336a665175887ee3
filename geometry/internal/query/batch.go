package query

import (
	"math"
	"slices"
	"sync"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Many rays are cast by a wave or in packets. Both settle only what is plain: a crossing
// clear of every edge, on a ray that enters the body. Any other ray is cast again alone,
// so a batch gives what Cursor.First does, but for rounding.

// Ray runs from O along the unit vector D, as far as Limit.
type Ray = simd.Ray

var allMisses = slices.Repeat([]Hit{{Distance: -1, Face: -1, Item: -1}}, simd.PacketSize)

const (
	// MaxBatch is the most rays that [Cursor.FirstHits] takes.
	MaxBatch = 1024
	// minBatch is the fewest rays that repay the kernels.
	minBatch = 16
)

// batch is the working memory of many rays at once.
type batch struct {
	rays     [MaxBatch]Ray
	hits     [MaxBatch]Hit
	packet   packet
	searches [shape.MaxNewtons]shape.Newton
}

// Batches and waves are large, and point into the scenes that they last served. With pools of
// their own they are dropped once out of use, however busy the cursors stay.
var (
	batches = sync.Pool{New: func() any {
		b := new(batch)
		for i := range simd.PacketSize {
			b.packet.world.X[i], b.packet.world.Y[i] = float64(i%TileSide), float64(i/TileSide)
		}
		return b
	}}
	waves = sync.Pool{New: func() any { return new(wave) }}
)

func (c *Cursor) batchMemory() *batch {
	if c.batch == nil {
		c.batch = batches.Get().(*batch)
	}
	return c.batch
}

func (c *Cursor) hasKernels() bool { return simd.Available && len(c.scene.instances) > 0 }

// misses returns n hits of the cursor's own.
func (c *Cursor) misses(n int) []Hit {
	hits := c.batchMemory().hits[:n]
	for i := 0; i < n; i += len(allMisses) {
		copy(hits[i:], allMisses)
	}
	return hits
}

// Rays returns an empty slice of the cursor's own, with room for [MaxBatch] rays.
func (c *Cursor) Rays() []Ray { return c.batchMemory().rays[:0] }

// FirstHits is [Cursor.First] for each ray, whose limit it may shorten. A miss has -1 for
// its distance, face and item. The slice is the cursor's own, valid until its next batch.
func (c *Cursor) FirstHits(rays []Ray) []Hit {
	hits, done := c.misses(len(rays)), 0
	if c.hasKernels() {
		for from := 0; from+simd.PacketSize <= len(rays); from += simd.PacketSize {
			if run := rays[from : from+simd.PacketSize]; c.scene.forBatches().isSmall() || c.scene.coherent(run) {
				c.castScattered(rays[done:from], hits[done:from])
				c.castTogether(run, hits[from:])
				done = from + simd.PacketSize
			}
		}
	}
	c.castScattered(rays[done:], hits[done:])
	return hits
}

// maxSpread is the width of a run of rays, as a fraction of the scene's radius, up to which a packet beats a wave.
const maxSpread = 0.25

// maxPacketCells is the size of body up to which a packet beats a wave, whatever the rays.
const maxPacketCells = 48

// isSmall reports whether the scene has so few cells that a packet of any rays shares them.
func (s *Scene) isSmall() bool {
	return len(s.instances) == 1 && len(s.instances[0].body.cells) <= maxPacketCells
}

// coherent guesses, from a few of some rays, whether they stay close together through the scene.
func (s *Scene) coherent(rays []Ray) bool {
	first, radius := &rays[0], s.space.Sizes[0]
	reach := min(first.Limit, first.O.Dist(s.tree.centre)+radius)
	for i := len(rays) - 1; i > 0; i -= len(rays) / 3 {
		if rays[i].O.Dist(first.O)+reach*rays[i].D.Dist(first.D) > maxSpread*radius {
			return false
		}
	}
	return true
}

func (c *Cursor) castTogether(rays []Ray, hits []Hit) {
	p := &c.batch.packet
	for i := range simd.PacketSize {
		r := &rays[i]
		p.world.O.Set(i, r.O)
		p.world.D.Set(i, r.D)
		p.world.Limit[i] = r.Limit
	}
	p.cast(c, math.MaxUint64, hits)
}

func (c *Cursor) castScattered(rays []Ray, hits []Hit) {
	if !c.hasKernels() || len(rays) < minBatch {
		for i, r := range rays {
			if hit, ok := c.First(r.O, r.D, r.Limit); ok {
				hits[i] = hit
			}
		}
		return
	}
	w := waves.Get().(*wave)
	w.cast(c, rays, hits)
	waves.Put(w)
}

// isPlain reports whether a first crossing, of a ray along d, needs no second look.
func (b *body) isPlain(x *crossing, d r3.Vec) bool {
	return x.where == brep.Inside && x.t >= 0 && !(b.encloses && x.normal.Dot(d) > 0)
}

// conclude makes a hit of a first crossing that is not plain, and reports whether there is one.
func (c *Cursor) conclude(in *instance, x *crossing, ray *Ray, hit *Hit) bool {
	owner := in
	if in.body.owners != nil {
		owner = in.body.owners[x.face]
	}
	if b := owner.body; x.where == brep.Inside && x.t >= -b.touch && (!b.encloses || b.tree.box.Contains(owner.local(ray.O))) {
		in.fill(hit, x)
		return true
	}
	if owner == in {
		return c.firstIn(in, ray.O, ray.D, ray.Limit, hit)
	}
	first, found := c.First(ray.O, ray.D, ray.Limit)
	if found {
		*hit = first
	}
	return found
}

// firstRoot returns which is the nearer of a kernel's two roots that is not outside the face. Either is as likely, so it does not branch.
func (f *face) firstRoot(t0, t1, cell0, cell1 float64) (k int, where brep.Location) {
	first, second := f.states.at(int(cell0)), f.states.at(int(cell1))
	k = bit(first == brep.Outside) | bit(second != brep.Outside)&bit(t1 < t0)
	return k, first ^ (first^second)&brep.Location(-k)
}

// bit compiles without a branch.
func bit(holds bool) (n int) {
	if holds {
		n = 1
	}
	return n
}

// finish takes in the end of a search of a piece.
func (r *tracer) finish(b *body, l leaf, search *shape.Newton) {
	if search.Found() {
		var x shape.Crossing
		search.Crossing(&x)
		face := b.cells[l.index()].face
		r.spline(&b.faces[face], face, &x)
	} else if !search.Missed() {
		r.test(b, l)
	}
}

// curvedNormal returns the normal at a point inside a face that has a kernel, and doubts a ray along d that grazes it.
func (f *face) curvedNormal(p, d r3.Vec) (r3.Vec, brep.Location) {
	normal := p.Sub(f.Frame.Origin)
	switch {
	case f.kind == sphereLeaf:
		normal = normal.Scale(f.out / f.Cone[0])
	case f.kind == ringLeaf:
		radial := normal.Reject(f.Frame.Z)
		normal = normal.AddScaled(-f.Cone[0]/radial.Norm(), radial).Scale(f.out / f.Tube[0])
	case f.Cone[1] == 0:
		normal = normal.Reject(f.Frame.Z).Scale(f.out / f.Cone[0])
	default:
		radial := normal.Reject(f.Frame.Z)
		normal = radial.Scale(f.out*f.Cone[2]/radial.Norm()).AddScaled(-f.out*f.Cone[1], f.Frame.Z)
	}
	// A radius stood for the length, which is out by as much as the point. One step of Newton's squares that error.
	normal = normal.Scale(1.5 - 0.5*normal.Norm2())
	if !(math.Abs(normal.Dot(d)) >= grazing) {
		return normal, brep.NearInside
	}
	return normal, brep.Inside
}
