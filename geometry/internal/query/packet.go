package query

import (
	"math"
	"math/bits"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// A packet casts rays that run close together, as those of a tile of pixels do. They walk
// the tree as one: a beam around them all picks and orders a node's children, and each
// box and surface is then tested against the rays that are still in play, several at a
// time. A uint64 is a set of the rays.
type packet struct {
	*Cursor
	// scene is the one that is walked.
	scene *Scene
	world simd.Rays
	lens  simd.Lens
	// outer is in the tree of the instances, and inner in that of one body.
	outer, inner simd.Packet
	body         *body
	// first has the nearest crossing of body so far, for the rays in found.
	first [simd.PacketSize]crossing
	found uint64
	// tested remembers, by a hash of its index, which rays have met an analytic face.
	tested [8]testedFace
	// hits is set for the rays in hit.
	hits   []Hit
	hit    uint64
	tracer tracer
}

type testedFace struct {
	leaf leaf
	rays uint64
}

// lowest returns the first ray of a set that is not empty.
func lowest(rays uint64) int { return bits.TrailingZeros64(rays) & (simd.PacketSize - 1) }

// cast sets the hits of those of some rays of p.world that have one, and returns those rays.
func (p *packet) cast(c *Cursor, rays uint64, hits []Hit) uint64 {
	p.Cursor, p.tracer.Cursor, p.scene, p.hits, p.hit = c, c, c.scene.forBatches(), hits, 0
	if s := p.scene; len(s.instances) == 1 {
		p.castIn(&s.instances[0], rays)
	} else {
		p.outer.Enter(&p.world, rays, &s.space)
		p.visit(&p.outer, s.tree.nodes, 0, rays)
	}
	return p.hit
}

func (p *packet) castIn(in *instance, rays uint64) {
	p.body, p.found, p.tested = in.body, 0, [len(p.tested)]testedFace{}
	p.inner.Enter(&p.world, rays, &in.Space)
	p.visit(&p.inner, in.body.tree.nodes, 0, rays)
	alone := len(p.scene.instances) == 1
	for rest := p.found; rest != 0; rest &= rest - 1 {
		i := lowest(rest)
		x, hit := &p.first[i], &p.hits[i]
		if in.body.isPlain(x, p.inner.D.At(i)) {
			in.fill(hit, x)
		} else if !p.conclude(in, x, &Ray{O: p.world.O.At(i), D: p.world.D.At(i), Limit: p.world.Limit[i]}, hit) {
			p.found &^= 1 << i
			continue
		}
		if !alone {
			p.world.Limit[i], p.outer.Limit[i] = hit.Distance, float32(math.Abs(hit.Distance-p.outer.Start[i])*(1+limitSlack))
		}
	}
	p.hit |= p.found
}

// visit takes some rays through a node of the tree that level is in.
func (p *packet) visit(level *simd.Packet, nodes []simd.Node, index int32, rays uint64) {
	var keys [simd.Width]int32
	node := &nodes[index]
	for n := level.SortChildren(node, &keys); n > 0; n-- {
		place := keys[n-1] & (simd.Width - 1)
		meet := level.MeetChild(node, place, rays)
		if meet == 0 {
			continue
		}
		switch child := leaf(node.Child[place]); child.kind() {
		case innerNode:
			p.visit(level, nodes, child.index(), meet)
		case instanceLeaf:
			if p.stopped {
				return
			}
			p.castIn(&p.scene.instances[child.index()], meet)
		case planeLeaf:
			p.plane(child, meet)
		case ruledLeaf:
			p.curved(child, p.untested(child, meet), simd.Cone)
		case sphereLeaf:
			p.curved(child, p.untested(child, meet), simd.Sphere)
		case ringLeaf:
			p.curved(child, p.untested(child, meet), simd.Torus)
		case triangleLeaf:
			p.triangle(child, meet)
		case roundLeaf:
			p.testEach(child, p.untested(child, meet))
		default:
			p.piece(child, meet)
		}
	}
}

// untested returns those of some rays that have not met a face, which they now do.
func (p *packet) untested(face leaf, rays uint64) uint64 {
	t := &p.tested[int(face.index())&(len(p.tested)-1)]
	if t.leaf != face {
		*t = testedFace{leaf: face}
	}
	rays &^= t.rays
	t.rays |= rays
	return rays
}

func (p *packet) plane(l leaf, rays uint64) {
	in, index := &p.inner, l.index()
	f := &p.body.faces[index]
	p.flat(l, rays&simd.Plane(in, rays, &f.Surface), f.states, f.Frame.Z.Scale(f.out), index)
}

func (p *packet) triangle(l leaf, rays uint64) {
	t := p.body.triangle(l.index())
	if rays &= simd.Facet(&p.inner, rays, (*simd.Triangle)(t)); rays != 0 {
		p.flat(l, rays, insideStates, brep.TriangleNormal(t), p.body.cells[l.index()].face)
	}
}

// flat takes in what a kernel found on a plane or a triangle.
func (p *packet) flat(l leaf, rays uint64, states trimStates, normal r3.Vec, face int32) {
	in := &p.inner
	var unsure uint64
	for ; rays != 0; rays &= rays - 1 {
		i := lowest(rays)
		switch states.at(int(in.Cell[0][i])) {
		case brep.Inside:
			t := in.T[0][i]
			p.first[i].set(in.Start[i]+t, normal, face, brep.Inside)
			p.shorten(i, t)
		case doubtful:
			unsure |= 1 << i
		}
	}
	p.testEach(l, unsure)
}

func (p *packet) curved(l leaf, rays uint64, kernel func(*simd.Packet, uint64, *simd.Surface) uint64) {
	in, index := &p.inner, l.index()
	f := &p.body.faces[index]
	var unsure uint64
	for rays &= kernel(in, rays, &f.Surface); rays != 0; rays &= rays - 1 {
		i := lowest(rays)
		switch k, where := f.firstRoot(in.T[0][i], in.T[1][i], in.Cell[0][i], in.Cell[1][i]); where {
		case brep.Inside:
			t, d := in.T[k&1][i], in.D.At(i)
			normal, where := f.curvedNormal(in.O.At(i).AddScaled(t, d), d)
			p.first[i].set(in.Start[i]+t, normal, index, where)
			p.shorten(i, t)
		case doubtful:
			unsure |= 1 << i
		}
	}
	p.testEach(l, unsure)
}

func (p *packet) piece(l leaf, rays uint64) {
	in, piece := &p.inner, p.body.piece(l.index())
	if rays &= simd.MeetSlanted(in, rays, &piece.SlantedBox); rays == 0 || piece.HasPole() {
		p.testEach(l, rays)
		return
	}
	var steep uint64
	searches := p.batch.searches[:0]
	for rest := rays; rest != 0; rest &= rest - 1 {
		if i := lowest(rest); in.Cell[0][i] == simd.FirstCell {
			steep, searches = steep|1<<i, searches[:len(searches)+1]
			searches[len(searches)-1].Start(piece, in.O.At(i), in.D.At(i), in.T[0][i], in.T[1][i])
		}
	}
	shape.SolveAll(searches)
	for n, rest := 0, steep; rest != 0; n, rest = n+1, rest&(rest-1) {
		i := lowest(rest)
		r := p.tracerOf(i)
		if r.finish(p.body, l, &searches[n]); r.found {
			p.shorten(i, r.to)
		}
	}
	p.testEach(l, rays&^steep)
}

// testEach tests a leaf without a kernel.
func (p *packet) testEach(l leaf, rays uint64) {
	for ; rays != 0; rays &= rays - 1 {
		i := lowest(rays)
		r := p.tracerOf(i)
		if r.test(p.body, l); r.found {
			p.shorten(i, r.to)
		}
	}
}

func (p *packet) tracerOf(i int) *tracer {
	in, r := &p.inner, &p.tracer
	r.o, r.d, r.from, r.to, r.start, r.first, r.found = in.O.At(i), in.D.At(i), in.Range[0][i], in.Range[1][i], in.Start[i], &p.first[i], false
	return r
}

// shorten ends a ray at a crossing, which may lie just behind its origin.
func (p *packet) shorten(i int, t float64) {
	p.inner.Range[1][i], p.inner.Limit[i] = t, float32(math.Abs(t)*(1+limitSlack))
	p.found |= 1 << i
}
