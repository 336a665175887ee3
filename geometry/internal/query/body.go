package query

import (
	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Alone returns a scene of one body, in its own coordinates and with its own face
// numbers. It shares the body's tree, so it costs next to nothing.
func (s *Scene) Alone(b *brep.Body) *Scene {
	out := &Scene{Model: s.Model}
	var boxes []r3.Box
	if own := &s.bodies[b.Index]; len(own.cells) > 0 {
		out.instances, boxes = []instance{{body: own, place: r3.Identity()}}, []r3.Box{own.tree.box}
	}
	out.tree = newTree(boxes)
	return out
}

// ClosestOnTriangle returns the point of a triangle that is nearest to p.
func ClosestOnTriangle(t *[3]r3.Vec, p r3.Vec) r3.Vec { return closestOnTriangle(t, p) }
