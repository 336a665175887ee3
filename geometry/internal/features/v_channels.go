package features

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

func init() { register(&family{name: "v_channels", runs: 54, listed: 26, find: findVChannels}) }

// findVChannels reads a crease of which neither side is square to the body.
func findVChannels(g *graph) {
	g.eachRecess(func(r *recess) {
		c := g.creaseOf(r)
		if c == nil || g.aligned(c.planes[0].Dir) || g.aligned(c.planes[1].Dir) || c.stepped() {
			return
		}
		// The vee opens toward the main direction that is nearest to its middle.
		up := c.planes[0].Dir.Add(c.planes[1].Dir).Unit()
		if i := slices.IndexFunc(g.frame[:], func(d r3.Vec) bool { return square(d, c.run) && math.Abs(d.Dot(up)) > 0.73 }); i >= 0 {
			up = g.frame[i].Scale(math.Copysign(1, g.frame[i].Dot(up)))
		}
		depth := max(c.ends[0].Sub(c.corner).Dot(up), c.ends[1].Sub(c.corner).Dot(up))
		width := c.ends[0].Sub(c.ends[1]).Reject(up).Norm()
		g.name(r, found{family: "v_channels", recordType: "VChannel", class: "triangular_through_slot", nodes: c.nodes, describe: func(s *sheet) {
			s.size("included_angle", c.angle())
			s.size("width", width)
			s.size("depth", depth)
			c.describe(s)
			s.from(up)
			s.label("#° vee # wide x # deep, # long", c.angle(), width, depth, c.length)
		}})
	})
}
