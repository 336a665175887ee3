package shape

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Piece is a part of one Bézier patch, with a slanted box around it. In the box's
// coordinates the piece is a height field with known slopes, so most rays are
// steep enough to cross it once at most, and Newton's method finds the place.
type Piece struct {
	// toBox takes a point, less centre, to coordinates in which the box is [-1, 1]³.
	toBox  [3]r3.Vec
	centre r3.Vec
	// slope bounds the change of height along the box's first two axes.
	slope  [2]float64
	patch  []Weighted
	place  Rect // within the patch, from 0 to 1
	Rect   Rect // in the surface's own parameters
	ou, ov uint8
}

// Outline is what a Piece's maker needs in order to decide whether to cut it.
type Outline struct {
	Box r3.Box
	// Length is the piece's extent along u and v.
	Length [2]float64
	// Bend is how far, as a tangent, the piece turns along u and along v.
	Bend [2]float64
}

// Scratch is working memory for splines. The zero value is ready; it grows once
// and is then reused. One goroutine may use it at a time.
type Scratch struct {
	net    []Weighted
	points []r3.Vec
	flat   []UV
	// Crossings holds the results of the latest [Piece.Cross].
	Crossings []Crossing
}

// Crossing is a place where a ray meets a spline.
type Crossing struct {
	T      float64
	UV     UV
	Normal r3.Vec // of any length
}

func grow[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// Piece returns the piece over a rectangle that lies within one patch.
func (s *Spline) Piece(r Rect, scratch *Scratch) (Piece, Outline) {
	ou, ov := s.order[0], s.order[1]
	scratch.net, scratch.points = grow(scratch.net, ou*ov), grow(scratch.points, ou*ov)
	p := Piece{Rect: r, ou: uint8(ou), ov: uint8(ov)}
	p.patch, p.place = s.net(r, scratch.net)
	points, outline := scratch.points, Outline{Box: r3.EmptyBox()}
	for i, c := range scratch.net {
		points[i] = c.point()
		outline.Box = outline.Box.Add(points[i])
	}
	c00, c01, c10, c11 := points[0], points[ov-1], points[(ou-1)*ov], points[ou*ov-1]
	a, b := c10.Sub(c00).Add(c11.Sub(c01)), c01.Sub(c00).Add(c11.Sub(c10))
	outline.Length = [2]float64{a.Norm() / 2, b.Norm() / 2}
	a, b = a.Unit(), b.Unit()
	n := a.Cross(b)
	rows := [3]r3.Vec{{X: 1}, {Y: 1}, {Z: 1}}
	if sin := n.Norm(); sin > 1e-4 {
		n = n.Scale(1 / sin)
		rows = [3]r3.Vec{b.Cross(n).Scale(1 / sin), n.Cross(a).Scale(1 / sin), n}
	} else {
		a, b, n = rows[0], rows[1], rows[2]
	}
	local := r3.EmptyBox()
	for i, q := range points {
		q = q.Sub(c00)
		points[i] = r3.V(q.Dot(rows[0]), q.Dot(rows[1]), q.Dot(rows[2]))
		local = local.Add(points[i])
	}
	size := outline.Box.Diagonal()
	mid, half := local.Center(), local.Grow(1e-7*size+1e-10).Size().Scale(0.5)
	p.centre = c00.AddScaled(mid.X, a).AddScaled(mid.Y, b).AddScaled(mid.Z, n)
	for k := range 3 {
		p.toBox[k] = rows[k].Scale(1 / half.At(k))
	}

	// The sides of the control net span the cones that hold the two derivatives.
	var shear, rise [2]float64
	for k, stride := range [2]int{ov, 1} {
		for i := 0; i+stride < len(points); i++ {
			if k == 1 && i%ov == ov-1 {
				continue
			}
			d := points[i+stride].Sub(points[i])
			if d.Norm2() < 1e-14*size*size {
				continue
			}
			scale := 1 / max(d.At(k), 1e-12*size)
			shear[k], rise[k] = max(shear[k], math.Abs(d.At(1-k))*scale), max(rise[k], math.Abs(d.Z)*scale)
		}
		outline.Bend[k] = max(rise[k], shear[k]/2)
	}
	// Weights widen those cones a little; slopeMargin covers that.
	const slopeMargin = 1.15
	p.slope = [2]float64{1e30, 1e30}
	if det := 1 - shear[0]*shear[1]; det > 0.1 {
		for k := range 2 {
			p.slope[k] = slopeMargin * (rise[k] + shear[k]*rise[1-k]) / det * half.At(k) / half.Z
		}
	}
	return p, outline
}

func (p *Piece) inBox(v r3.Vec) r3.Vec {
	return r3.Vec{X: p.toBox[0].Dot(v), Y: p.toBox[1].Dot(v), Z: p.toBox[2].Dot(v)}
}

// clip narrows a range of t to where o + t·d lies from -1 to 1.
func clip(o, d, t0, t1 float64) (float64, float64) {
	scale := 1 / d
	mid, half := -o*scale, math.Abs(scale)
	if d == 0 && math.Abs(o) > 1 {
		return 1, 0
	}
	if mid-half > t0 {
		t0 = mid - half
	}
	if mid+half < t1 {
		t1 = mid + half
	}
	return t0, t1
}

// pieceOverlap is how far beyond its rectangle, as a share of it, a piece claims
// a crossing, so that rounding loses none between two pieces.
const pieceOverlap = 1e-7

// Cross finds where the ray o + t·d, with d of unit length, meets the piece. It
// gives at least every crossing from t0 to t1, in scratch.Crossings.
func (p *Piece) Cross(o, d r3.Vec, t0, t1 float64, scratch *Scratch) []Crossing {
	bo, bd := p.inBox(o.Sub(p.centre)), p.inBox(d)
	t0, t1 = clip(bo.Z, bd.Z, t0, t1)
	t0, t1 = clip(bo.X, bd.X, t0, t1)
	if t0, t1 = clip(bo.Y, bd.Y, t0, t1); t0 > t1 {
		return nil
	}
	scratch.Crossings = scratch.Crossings[:0]
	if math.Abs(bd.Z) > p.slope[0]*math.Abs(bd.X)+p.slope[1]*math.Abs(bd.Y) {
		seed := bo.AddScaled((t0+t1)/2, bd)
		if p.newton(o, d, p.place, UV{(seed.X + 1) / 2, (seed.Y + 1) / 2}, scratch) {
			return scratch.Crossings
		}
	}
	p.search(o, d, scratch)
	return scratch.Crossings
}

// newton looks for the one crossing of a cell of the patch, from a seed that is
// given as a place in the cell. It reports whether that settled the matter: it
// found the crossing, or found that it lies just outside.
func (p *Piece) newton(o, d r3.Vec, cell Rect, seed UV, scratch *Scratch) bool {
	width := UV{cell.Hi[0] - cell.Lo[0], cell.Hi[1] - cell.Lo[1]}
	x, y := seed[0], seed[1]
	for range 10 {
		a, b := cell.Lo[0]+x*width[0], cell.Lo[1]+y*width[1]
		q, du, dv := evalPatch(p.patch, int(p.ou), int(p.ov), a, b)
		r, n := o.Sub(q), du.Cross(dv)
		scale, m := 1/n.Dot(d), d.Cross(r)
		dx, dy := dv.Dot(m)*scale/width[0], -du.Dot(m)*scale/width[1]
		x, y = x+dx, y+dy
		step, outside := math.Abs(dx)+math.Abs(dy), max(math.Abs(x-0.5), math.Abs(y-0.5))-0.5
		switch {
		case !(outside < 0.75):
			return false
		case step < 0.05 && outside > 2*step+pieceOverlap:
			return true
		case step < 2e-6:
			// The next step would be about the square of this one.
			if outside <= pieceOverlap {
				p.record(-r.Dot(n)*scale, cell.at(UV{x, y}), n, scratch)
			}
			return true
		}
	}
	return false
}

func (p *Piece) record(t float64, place UV, normal r3.Vec, scratch *Scratch) {
	for k := range 2 {
		place[k] = (place[k] - p.place.Lo[k]) / (p.place.Hi[k] - p.place.Lo[k])
	}
	scratch.Crossings = append(scratch.Crossings, Crossing{t, p.Rect.at(place), normal})
}

// searchDepth bounds the halvings of a search: 24 in each parameter leave cells
// of a ten-millionth of the piece.
const searchDepth = 48

// search finds every crossing of a ray that may graze the piece. It looks along
// the ray, so that the piece becomes a flat polynomial patch that must cover the origin.
func (p *Piece) search(o, d r3.Vec, scratch *Scratch) {
	order := [2]int{int(p.ou), int(p.ov)}
	n := order[0] * order[1]
	scratch.net, scratch.flat = grow(scratch.net, n), grow(scratch.flat, n*(2*searchDepth+3))
	// Measure heights across the piece, so that the first test is a tight one.
	y := p.toBox[2].Reject(d).Unit()
	if y.Norm2() < 0.5 || math.Abs(y.Dot(d)) > 1e-12 {
		y = d.Perp()
	}
	x := y.Cross(d)
	ox, oy := o.Dot(x), o.Dot(y)
	net := scratch.flat[:n]
	for i, c := range p.patch {
		net[i] = UV{c.vec().Dot(x) - ox*c.W, c.vec().Dot(y) - oy*c.W}
	}
	for b := range order[1] {
		restrictFlat(net[b:], order[0], order[1], p.place.Lo[0], p.place.Hi[0])
	}
	for a := range order[0] {
		restrictFlat(net[a*order[1]:], order[1], 1, p.place.Lo[1], p.place.Hi[1])
	}
	s := searcher{piece: p, o: o, d: d, order: order, scratch: scratch, budget: 400}
	s.cell(scratch.flat, p.place, 0)
}

// restrictFlat is restrict for points of the plane.
func restrictFlat(p []UV, order, stride int, s0, s1 float64) {
	for k := 1; k < order && s1 != 1; k++ {
		for i := order - 1; i >= k; i-- {
			p[i*stride] = p[(i-1)*stride].Lerp(p[i*stride], s1)
		}
	}
	s := s0 / s1
	for k := 1; k < order && s0 != 0; k++ {
		for i := range order - k {
			p[i*stride] = p[i*stride].Lerp(p[(i+1)*stride], s)
		}
	}
}

type searcher struct {
	piece   *Piece
	o, d    r3.Vec
	order   [2]int
	scratch *Scratch
	// budget counts cells down. Only a ray that lies in the surface uses it up.
	budget int
}

// cell searches the flat net at the start of stack, and uses the rest for its halves.
func (s *searcher) cell(stack []UV, cell Rect, depth int) {
	if s.budget--; s.budget < 0 {
		return
	}
	ou, ov := s.order[0], s.order[1]
	n := ou * ov
	net := stack[:n]
	c00, c01, c10, c11 := net[0], net[ov-1], net[n-ov], net[n-1]
	a := UV{c10[0] - c00[0] + c11[0] - c01[0], c10[1] - c00[1] + c11[1] - c01[1]}
	b := UV{c01[0] - c00[0] + c11[0] - c10[0], c01[1] - c00[1] + c11[1] - c10[1]}
	// f grows with u and g with v, if the cell is near a parallelogram.
	det := a[0]*b[1] - a[1]*b[0]
	sign := math.Copysign(1, det)
	fOf, gOf := UV{sign * b[1], -sign * b[0]}, UV{-sign * a[1], sign * a[0]}
	inf := math.Inf(1)
	fLo, fHi, gLo, gHi, xLo, xHi, yLo, yHi := inf, -inf, inf, -inf, inf, -inf, inf, -inf
	for _, c := range net {
		f, g := fOf[0]*c[0]+fOf[1]*c[1], gOf[0]*c[0]+gOf[1]*c[1]
		fLo, fHi = widen(fLo, fHi, f)
		gLo, gHi = widen(gLo, gHi, g)
		xLo, xHi = widen(xLo, xHi, c[0])
		yLo, yHi = widen(yLo, yHi, c[1])
	}
	if misses(fLo, fHi) || misses(gLo, gHi) || misses(xLo, xHi) || misses(yLo, yHi) {
		return
	}
	// The map is one to one if each side of the net leans less than its rival.
	var lean, bow [2]float64
	for k, stride := range [2]int{ov, 1} {
		own, other, chord := fOf, gOf, a
		if k == 1 {
			own, other, chord = gOf, fOf, b
		}
		share := 0.5 / float64(s.order[k]-1)
		for i := 0; i+stride < n; i++ {
			if k == 1 && i%ov == ov-1 {
				continue
			}
			dx, dy := net[i+stride][0]-net[i][0], net[i+stride][1]-net[i][1]
			along, across := own[0]*dx+own[1]*dy, math.Abs(other[0]*dx+other[1]*dy)
			if along <= 0 && (dx != 0 || dy != 0) {
				lean[k] = 1e30
			} else if across > lean[k]*along {
				lean[k] = across / along
			}
			_, bow[k] = widen(0, bow[k], math.Abs(dx-share*chord[0])/(xHi-xLo)+math.Abs(dy-share*chord[1])/(yHi-yLo))
		}
		bow[k] /= share
	}
	if lean[0] < 1e30 && lean[1] < 1e30 && lean[0]*lean[1] < 0.5 && det != 0 {
		if s.piece.newton(s.o, s.d, cell, UV{fLo / (fLo - fHi), gLo / (gLo - gHi)}, s.scratch) {
			return
		}
	}
	if depth == searchDepth || (xHi-xLo)+(yHi-yLo) < 1e-9 {
		// A pole or a tangent point: the whole cell is on the ray.
		at := cell.Center()
		q, _, _ := evalPatch(s.piece.patch, ou, ov, at[0], at[1])
		if q.Sub(s.o).Reject(s.d).Norm2() < 1e-12 {
			s.piece.record(q.Sub(s.o).Dot(s.d), at, patchNormal(s.piece.patch, ou, ov, at[0], at[1]), s.scratch)
			s.budget -= 100
		}
		return
	}
	// Halve the parameter that bows more, weighted by how much of the cell it spans.
	k := 0
	spanU, spanV := math.Abs(a[0])/(xHi-xLo)+math.Abs(a[1])/(yHi-yLo), math.Abs(b[0])/(xHi-xLo)+math.Abs(b[1])/(yHi-yLo)
	if bow[1]+spanV/4 > bow[0]+spanU/4 {
		k = 1
	}
	low, high := stack[2*n:3*n], stack[n:2*n]
	halveFlat(net, low, high, s.order, k)
	lowCell, highCell := cell.Halves(k)
	s.cell(stack[2*n:], lowCell, depth+1)
	s.cell(stack[n:], highCell, depth+1)
}

func widen(lo, hi, x float64) (float64, float64) {
	if x < lo {
		lo = x
	}
	if x > hi {
		hi = x
	}
	return lo, hi
}

// misses reports whether a range leaves out zero by more than rounding.
func misses(lo, hi float64) bool {
	margin := pieceOverlap * (hi - lo)
	return lo > margin || hi < -margin
}

// halveFlat cuts a net in two across parameter k.
func halveFlat(net, low, high []UV, order [2]int, k int) {
	copy(high, net)
	stride, next := order[1], 1
	if k == 1 {
		stride, next = 1, order[1]
	}
	for line := range order[1-k] {
		lo, hi := low[line*next:], high[line*next:]
		for level := range order[k] {
			lo[level*stride] = hi[0]
			for i := range order[k] - 1 - level {
				hi[i*stride] = UV{(hi[i*stride][0] + hi[(i+1)*stride][0]) / 2, (hi[i*stride][1] + hi[(i+1)*stride][1]) / 2}
			}
		}
	}
}

// Apart returns a squared distance that q is at least from the piece.
func (p *Piece) Apart(q r3.Vec) float64 {
	b := p.inBox(q.Sub(p.centre))
	beyond := func(x float64, row r3.Vec) float64 {
		if x = math.Abs(x) - 1; x > 0 {
			return x * x / row.Norm2()
		}
		return 0
	}
	// The third axis is square to the other two, which may lean on each other.
	return beyond(b.Z, p.toBox[2]) + max(beyond(b.X, p.toBox[0]), beyond(b.Y, p.toBox[1]))
}

// Closest returns the parameters and place of the piece's point nearest to q.
func (p *Piece) Closest(q r3.Vec) (UV, r3.Vec) {
	b := p.inBox(q.Sub(p.centre))
	seed := p.place.at(UV{Clamp((b.X+1)/2, 0.01, 0.99), Clamp((b.Y+1)/2, 0.01, 0.99)})
	at, point := settle(func(a, b float64) (r3.Vec, r3.Vec, r3.Vec) {
		return evalPatch(p.patch, int(p.ou), int(p.ov), a, b)
	}, q, seed, p.place)
	for k := range 2 {
		at[k] = (at[k] - p.place.Lo[k]) / (p.place.Hi[k] - p.place.Lo[k])
	}
	return p.Rect.at(at), point
}
