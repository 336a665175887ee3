package features

func init() { register(&family{name: "through_steps", runs: 56, listed: 27, find: findThroughSteps}) }

// findThroughSteps reads a square shoulder that runs along the body.
func findThroughSteps(g *graph) {
	g.eachRecess(func(r *recess) {
		c := g.creaseOf(r)
		if c == nil || !square(c.planes[0].Dir, c.planes[1].Dir) || g.aligned(c.planes[0].Dir) != g.aligned(c.planes[1].Dir) {
			return
		}
		g.name(r, found{family: "through_steps", recordType: "ThroughStep", class: "rectangular_through_step", nodes: c.nodes, describe: func(s *sheet) {
			width, depth := max(c.leg(0), c.leg(1)), min(c.leg(0), c.leg(1))
			s.size("width", width)
			s.size("depth", depth)
			c.describe(s)
			s.label("step # x #, # long", width, depth, c.length)
			s.labelIfAny(", R# at the root", c.radius)
		}})
	})
}
