package features

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// A crease is two planes that meet in an inside corner, sharp or filleted, with open ends.
type crease struct {
	planes [2]*node
	run    r3.Vec
	// corner is the middle of the sharp inside edge, and ends are the planes' far sides, level with it.
	corner r3.Vec
	ends   [2]r3.Vec
	length float64
	radius float64
	nodes  []*node
}

// creaseOf reads a recess as a crease, or returns nil.
func (g *graph) creaseOf(r *recess) *crease {
	c := &crease{radius: r.rootRadius}
	switch {
	case !r.flatFloor() || r.closed:
		return nil
	case r.floors != nil && len(r.flats) == 1 && r.arcs == nil:
		c.planes, c.nodes = [2]*node{r.floors[0], r.flats[0]}, r.core()
	case r.floors == nil && len(r.flats) == 2 && r.convex && !parallel(r.flats[0].Dir, r.flats[1].Dir) &&
		!slices.ContainsFunc(r.arcs, func(n *node) bool { return n.blend == nil }):
		c.planes, c.radius = [2]*node{r.flats[0], r.flats[1]}, r.cornerRadius(true)
		c.nodes = slices.DeleteFunc(slices.Clone(r.walls), func(n *node) bool { return n.Kind != Plane })
	default:
		return nil
	}
	c.run = c.planes[0].Dir.Cross(c.planes[1].Dir).Unit()
	lo, hi := c.extent()
	c.corner, c.length = meet(c.planes[0], c.planes[1], c.run, level(c.planes[0].At, c.run, (lo+hi)/2)), hi-lo
	for k, n := range c.planes {
		out := c.planes[1-k].Dir.Reject(n.Dir).Unit()
		c.ends[k] = level(c.corner, out, g.top(out, g.onPlane(n, c.nodes)))
	}
	return c
}

// extent returns where the inside edge begins and ends along the run. Where other
// cuts have taken all of that edge, the planes' own extent stands for it.
func (c *crease) extent() (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for _, n := range c.nodes {
		for _, s := range n.sides {
			if s.straight && parallel(s.tangent, c.run) && s.fold() == concave && (s.turn == smooth || slices.Contains(c.nodes, s.to)) {
				lo, hi = min(lo, s.mid.Dot(c.run)-s.length/2), max(hi, s.mid.Dot(c.run)+s.length/2)
			}
		}
	}
	if lo > hi {
		return span(c.run, c.nodes...)
	}
	return lo, hi
}

func (c *crease) leg(k int) float64 { return c.ends[k].Dist(c.corner) }

// angle returns the angle, in degrees, that the two planes open to.
func (c *crease) angle() float64 { return degrees(math.Pi - c.planes[0].Dir.Angle(c.planes[1].Dir)) }

// describe writes what steps and vees share.
func (c *crease) describe(s *sheet) {
	at := c.ends[0].Lerp(c.ends[1], 0.5)
	s.axis(c.run)
	s.extent("length", c.length)
	s.point("at", at)
	s.section(c.run, c.planes[0].Dir, []r3.Vec{c.ends[0], c.corner, c.ends[1]})
	s.sizeIfAny("root_radius", c.radius)
	s.anchor(c.corner, c.run)
}

// stepped reports whether one of the planes ends at a face parallel to the other, as a step's do.
func (c *crease) stepped() bool {
	for k, n := range c.planes {
		if slices.ContainsFunc(n.sides, func(s side) bool { return s.turn == convex && s.to.Kind == Plane && along(s.to.Dir, c.planes[1-k].Dir) }) {
			return true
		}
	}
	return false
}
