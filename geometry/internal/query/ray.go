package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Hit is a place where a ray crosses a face.
type Hit struct {
	Distance float64
	// Face is the model's number for it.
	Face int
	// Normal is the outward unit normal.
	Normal r3.Vec
	// Item is the index of the face's [Item] in a composed scene, and otherwise 0.
	Item int
}

// crossing is a place where a ray meets a face or its band, in the body's coordinates.
type crossing struct {
	t      float64
	normal r3.Vec
	face   int32
	where  brep.Location
}

// set assigns the fields one by one, which is much faster than building the value and copying it.
func (x *crossing) set(t float64, normal r3.Vec, face int32, where brep.Location) {
	x.t, x.normal, x.face, x.where = t, normal, face, where
}

// First returns the first hit of the ray from o along the unit vector d, no farther than limit.
func (c *Cursor) First(o, d r3.Vec, limit float64) (hit Hit, ok bool) {
	s := c.scene
	if len(s.instances) == 1 {
		return hit, c.firstIn(&s.instances[0], o, d, limit, &hit)
	}
	start, inBox := c.outer.alongRay(&s.tree, o, d, 0, limit)
	for inBox {
		leaf := c.outer.next()
		if leaf == noLeaf {
			break
		}
		if c.firstIn(&s.instances[leaf.index()], o, d, limit, &hit) {
			ok, limit = true, hit.Distance
			c.outer.setLimit(limit - start)
		}
	}
	return hit, ok
}

func (c *Cursor) firstIn(in *instance, o, d r3.Vec, limit float64, hit *Hit) bool {
	if c.stopped {
		return false
	}
	if in.moved {
		o, d = in.Place.LocalPoint(o), in.Place.LocalDir(d)
	}
	b := in.body
	if !c.trace(b, o, d, -b.touch, limit, false) {
		return false
	}
	x := &c.first
	// A crossing in a band may not be one, and leaving before entering shows a leak.
	if x.where != brep.Inside || b.encloses && x.normal.Dot(d) > 0 && !b.tree.box.Contains(o) {
		if c.stopped = c.ctx != nil && c.ctx.Err() != nil; c.stopped {
			return false
		}
		all := c.crossBody(b, o, d)
		i := slices.IndexFunc(all, func(x crossing) bool { return x.t >= -b.touch })
		if i < 0 || all[i].t > limit {
			return false
		}
		x = &all[i]
	}
	in.fill(hit, x)
	return true
}

func (in *instance) fill(hit *Hit, x *crossing) {
	hit.Distance, hit.Face, hit.Normal, hit.Item = x.t, in.firstFace+int(x.face), x.normal, in.item
	if x.t < 0 {
		hit.Distance = 0
	}
	if in.moved {
		hit.Normal = in.Place.Dir(x.normal)
	}
}

// All returns every hit of the ray from o along the unit vector d, nearest first.
// The slice is the cursor's own, valid until its next use.
func (c *Cursor) All(o, d r3.Vec) []Hit {
	hits, _ := c.Leading(o, d, math.MaxInt32)
	return hits
}

// Leading is All for the first count hits, at least 1. It only counts the others, so its memory does not grow with them.
func (c *Cursor) Leading(o, d r3.Vec, count int) (hits []Hit, more int) {
	s, cutoff := c.scene, math.Inf(1)
	c.hits = c.hits[:0]
	if len(s.instances) == 1 {
		c.appendHits(&s.instances[0], o, d, cutoff)
		more = max(len(c.hits)-count, 0)
		return c.hits[:len(c.hits)-more], more
	}
	if _, inBox := c.outer.alongRay(&s.tree, o, d, 0, math.Inf(1)); !inBox {
		return c.hits, 0
	}
	for leaf := c.outer.next(); leaf != noLeaf; leaf = c.outer.next() {
		if len(c.hits)/2 > count {
			more += c.keepNearest(count)
			cutoff = c.hits[count-1].Distance
		}
		more += c.appendHits(&s.instances[leaf.index()], o, d, cutoff)
	}
	more += c.keepNearest(count)
	return c.hits, more
}

// appendHits appends, in order, the hits of an instance that are nearer than cutoff, and counts the others.
func (c *Cursor) appendHits(in *instance, o, d r3.Vec, cutoff float64) (more int) {
	if in.moved {
		o, d = in.Place.LocalPoint(o), in.Place.LocalDir(d)
	}
	crossings := c.crossBody(in.body, o, d)
	for i := range crossings {
		if x := &crossings[i]; x.t >= cutoff {
			more++
		} else if x.t >= -in.body.touch {
			c.hits = append(c.hits, Hit{})
			in.fill(&c.hits[len(c.hits)-1], x)
		}
	}
	return more
}

// keepNearest sorts the hits, and returns how many it has dropped to leave a count of them.
func (c *Cursor) keepNearest(count int) (dropped int) {
	slices.SortStableFunc(c.hits, func(a, b Hit) int { return cmp.Compare(a.Distance, b.Distance) })
	dropped = max(len(c.hits)-count, 0)
	c.hits = c.hits[:len(c.hits)-dropped]
	return dropped
}

// tracer follows one ray through one body.
type tracer struct {
	*Cursor
	// o has been moved along the ray by start. from and to count from there.
	o, d     r3.Vec
	from, to float64
	start    float64
	// first takes the nearest crossing. If it is nil, all are appended to the cursor's crossings.
	first *crossing
	found bool
}

// trace finds the crossings from one distance to another, bands included, and
// reports whether there was any. It appends all to c.crossings, or else leaves the
// nearest in c.first.
func (c *Cursor) trace(b *body, o, d r3.Vec, from, to float64, all bool) bool {
	start, ok := c.inner.alongRay(&b.tree, o, d, from, to)
	if !ok {
		return false
	}
	c.tested = [16]int32{}
	// Nothing lies beyond the box's diagonal, and a finite range suits the root finders.
	var r tracer
	r.Cursor, r.o, r.d, r.from, r.to, r.start = c, o.AddScaled(start, d), d, from-start, to-start, start
	if !all {
		r.first = &c.first
	}
	if span := b.size + 2*backOff*math.Abs(start); r.to > span {
		r.to = span
	}
	if r.from < 0 {
		r.from = 0
	}
	for leaf := c.inner.next(); leaf != noLeaf; leaf = c.inner.next() {
		if kind := leaf.kind(); kind >= ruledLeaf && kind <= roundLeaf && !c.firstVisit(leaf.index()) {
			continue
		}
		r.test(b, leaf)
		if r.found && !all {
			c.inner.setLimit(r.to)
		}
	}
	return r.found
}

// test finds the ray's crossings of one leaf.
func (r *tracer) test(b *body, l leaf) {
	switch index := l.index(); l.kind() {
	case planeLeaf:
		r.plane(&b.faces[index], index)
	case ruledLeaf, sphereLeaf, ringLeaf, roundLeaf:
		r.round(&b.faces[index], index)
	case pieceLeaf:
		cell := b.cells[index]
		r.piece(&b.faces[cell.face], cell)
	default:
		r.triangle(b.triangle(index), b.cells[index].face)
	}
}

func (r *tracer) add(t float64, normal r3.Vec, face int32, where brep.Location) {
	r.found = true
	if r.first == nil {
		r.crossings = append(r.crossings, crossing{})
		r.crossings[len(r.crossings)-1].set(r.start+t, normal, face, where)
		return
	}
	r.first.set(r.start+t, normal, face, where)
	r.to = t
}

func (r *tracer) piece(f *face, c cell) {
	crossings := f.pieces[c.item].Cross(r.o, r.d, r.from, r.to, &r.scratch)
	for i := range crossings {
		r.spline(f, c.face, &crossings[i])
	}
}

func (r *tracer) spline(f *face, index int32, x *shape.Crossing) {
	if x.T >= r.from && x.T <= r.to {
		if where := f.locate(x.U, x.V); where != brep.Outside {
			r.curved(x.T, x.Normal.Unit().Scale(f.out), index, where)
		}
	}
}

// grazing is the cosine below which a ray may only touch a curved face.
const grazing = 1e-6

func (r *tracer) curved(t float64, normal r3.Vec, face int32, where brep.Location) {
	if math.Abs(normal.Dot(r.d)) < grazing {
		where |= brep.NearOutside
	}
	r.add(t, normal, face, where)
}

// plane is round for a plane, which most faces are, without its indirect calls.
func (r *tracer) plane(f *face, index int32) {
	frame := &f.Frame
	slope, from := r.d.Dot(frame.Z), r.o.Sub(frame.Origin)
	t := -from.Dot(frame.Z) / slope
	if !(t >= r.from && t <= r.to) || math.Abs(slope) < shape.ParallelSlope {
		return
	}
	p := from.AddScaled(t, r.d)
	if where := f.locate(p.Dot(frame.X), p.Dot(frame.Y)); where != brep.Outside {
		r.add(t, frame.Z.Scale(f.out), index, where)
	}
}

func (r *tracer) round(f *face, index int32) {
	from, to := r.from, r.to
	if f.torus != nil {
		// A root at the very end of the range, as where two solids touch, could hide another.
		from, to = from-1e-4*f.torus.Minor, to+1e-4*f.torus.Minor
		// A short range makes the quartic cheap to rule out.
		axis := f.torus.Frame.Z
		z, slope := r.o.Sub(f.torus.Frame.Origin).Dot(axis), r.d.Dot(axis)
		if a, b := (f.Tube[1]-z)/slope, (f.Tube[2]-z)/slope; slope != 0 {
			from, to = max(from, min(a, b)), min(to, max(a, b))
		}
	}
	for _, t := range r.roots[:f.analytic.Roots(r.o, r.d, from, to, &r.roots)] {
		if t < r.from || t > r.to {
			continue
		}
		p := r.o.AddScaled(t, r.d)
		if where := f.locatePoint(p); where != brep.Outside {
			r.curved(t, f.analytic.NormalAt(p).Scale(f.out), index, where)
		}
	}
}

// facetBand is a triangle's band, as a fraction of its size.
const facetBand = 1e-9

func (r *tracer) triangle(corners *[3]r3.Vec, index int32) {
	a, b, from := corners[1].Sub(corners[0]), corners[2].Sub(corners[0]), r.o.Sub(corners[0])
	n, m := a.Cross(b), r.d.Cross(from)
	slope := n.Dot(r.d)
	x, y, t := b.Dot(m)/slope, -a.Dot(m)/slope, -from.Dot(n)/slope
	inset := min(x, y, 1-x-y)
	if !(inset >= -facetBand && t >= r.from && t <= r.to) || slope*slope < shape.ParallelSlope*shape.ParallelSlope*n.Norm2() {
		return
	}
	where := brep.Inside
	if inset < 0 {
		where = brep.NearOutside
	} else if inset < facetBand {
		where = brep.NearInside
	}
	r.add(t, n.Unit(), index, where)
}
