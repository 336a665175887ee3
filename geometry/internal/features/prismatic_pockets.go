package features

func init() {
	register(&family{name: "prismatic_pockets", runs: 60, listed: 21, find: findPrismaticPockets})
}

// findPrismaticPockets reads a floor that is walled all round by any other profile.
func findPrismaticPockets(g *graph) {
	g.eachRecess(func(r *recess) {
		if r.floors == nil || !r.closed {
			return
		}
		g.name(r, found{family: "prismatic_pockets", recordType: "PrismaticPocket", class: r.polygonClass("pocket"), nodes: r.all(), describe: func(s *sheet) {
			s.label("#-sided pocket, # deep", g.describeProfile(s, r), r.depth())
			r.labelRadii(s, r.cornerRadius(true))
		}})
	})
}
