package step

import (
	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// isFacets reports whether an item is a face made of triangles.
func isFacets(e entity) bool {
	return e.is("TRIANGULATED_FACE", "COMPLEX_TRIANGULATED_FACE", "TRIANGULATED_SURFACE_SET", "COMPLEX_TRIANGULATED_SURFACE_SET")
}

// tessellated reads a tessellated solid or shell, or one face of triangles alone.
func (b *builder) tessellated(item args) {
	e := item.ref(0)
	b.body.Faceted, b.body.Solid = true, e.is("TESSELLATED_SOLID")
	if isFacets(e) {
		b.addFace(item, b.facets)
	} else {
		_, a := e.simple()
		a.list(1).each(func(v args) {
			skip := false
			// A missing item counts as a face, so that it is reported.
			_ = attempt(func() { skip = v.ref(0).is("TESSELLATED_EDGE", "TESSELLATED_CONNECTING_EDGE", "TESSELLATED_VERTEX") })
			if !skip {
				b.addFace(v, b.facets)
			}
		})
	}
	if len(b.body.Faces) == 0 {
		e.fail("%s has no faces", e.kind())
	}
	b.body.Shells = []brep.Shell{{From: 0, To: len(b.body.Faces)}}
}

func (b *builder) facets(f *brep.Face, e entity) {
	if f.FileKind = e.kind(); !isFacets(e) {
		e.fail("%s is not a face that can be read", e.kind())
	}
	_, a := e.simple()
	points := b.coordinates(a.ref(1))
	// A face has a link to its exact geometry before its indices; a surface set has not.
	if a = a.after(4); e.is("TRIANGULATED_FACE", "COMPLEX_TRIANGULATED_FACE") {
		a = a.after(1)
	}
	pick := func(list args, from []r3.Vec) (picked []r3.Vec) {
		list.each(func(v args) {
			i := v.integer(0)
			if i < 1 || i > len(from) {
				e.fail("it names point %d of %d", i, len(from))
			}
			picked = append(picked, from[i-1])
		})
		return picked
	}
	if indexed := pick(a.list(0), points); len(indexed) > 0 {
		points = indexed
	}
	f.Triangles = [][3]r3.Vec{}
	add := func(p, q, r r3.Vec) {
		if p != q && q != r && r != p {
			b.spend(e, 72)
			f.Triangles = append(f.Triangles, [3]r3.Vec{p, q, r})
		}
	}
	// A plain triangle is a strip of one.
	a.list(1).each(func(v args) {
		strip := pick(v.list(0), points)
		for i := 2; i < len(strip); i++ {
			add(strip[i-2+i%2], strip[i-1-i%2], strip[i])
		}
	})
	if !a.omitted(2) {
		a.list(2).each(func(v args) {
			fan := pick(v.list(0), points)
			for i := 2; i < len(fan); i++ {
				add(fan[0], fan[i-1], fan[i])
			}
		})
	}
}

func (b *builder) coordinates(e entity) []r3.Vec {
	if b.lists == nil {
		b.lists = map[int][]r3.Vec{}
	}
	points, ok := b.lists[e.id]
	if !ok {
		e.need("COORDINATES_LIST", 1).list(1).each(func(v args) {
			p := v.list(0).vec().Scale(b.units.length)
			if points = append(points, p); p.Norm() > farthest {
				e.fail("a point is more than %g mm from the origin", farthest)
			}
		})
		b.lists[e.id] = points
	}
	return points
}
