package features

func init() { register(&family{name: "section_passages", runs: 61, listed: 24, find: findPassages}) }

// findPassages reads any other closed profile that is cut right through.
func findPassages(g *graph) {
	g.eachRecess(func(r *recess) {
		if r.floors != nil || !r.closed {
			return
		}
		g.name(r, found{family: "section_passages", recordType: "SectionPassage", class: r.polygonClass("passage"), nodes: r.walls, describe: func(s *sheet) {
			s.label("#-sided opening through", g.describeProfile(s, r))
			r.labelRadii(s, r.cornerRadius(true))
		}})
	})
}
