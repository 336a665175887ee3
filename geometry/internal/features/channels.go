package features

func init() { register(&family{name: "channels", runs: 52, listed: 25, find: findChannels}) }

// findChannels reads a floor between two parallel walls, open at both ends.
func findChannels(g *graph) {
	g.eachRecess(func(r *recess) {
		b := g.rectangleOf(r)
		if b == nil || r.floors == nil || r.closed || r.arcs != nil {
			return
		}
		if b.walls(0) > 0 {
			b.swap()
		}
		if b.walls(0) != 0 || b.walls(1) != 2 {
			return
		}
		g.name(r, found{family: "channels", recordType: "Channel", class: "rectangular_through_slot", nodes: r.core(), describe: func(s *sheet) {
			b.describe(s, r)
			s.label("channel # wide x # deep, # long", b.size(1), r.depth(), b.size(0))
			r.labelRadii(s, 0)
		}})
	})
}
