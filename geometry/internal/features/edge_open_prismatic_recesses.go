package features

func init() {
	register(&family{name: "edge_open_prismatic_recesses", runs: 62, listed: 31, find: findOpenRecesses})
}

// findOpenRecesses reads a floor with walls of any other profile along part of its outline.
func findOpenRecesses(g *graph) {
	g.eachRecess(func(r *recess) {
		if r.floors == nil || r.closed {
			return
		}
		g.name(r, found{family: "edge_open_prismatic_recesses", recordType: "EdgeOpenPrismaticRecess", nodes: r.core(), describe: func(s *sheet) {
			s.label("open pocket with # wall(s), # deep", g.describeProfile(s, r), r.depth())
			r.labelRadii(s, r.cornerRadius(true))
		}})
	})
}
