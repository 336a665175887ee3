package features

func init() { register(&family{name: "turned_steps", runs: 40, listed: 42, find: findTurnedSteps}) }

// findTurnedSteps lists the outside diameters of a turned body. Its end faces,
// shoulders and free curves are its outer profile.
func findTurnedSteps(g *graph) {
	for _, s := range g.stacks {
		if !s.turned || s.inward {
			continue
		}
		for i, r := range s.rings {
			if r.node().claimed {
				continue
			}
			for end := range 2 {
				for _, n := range g.endOf(s, r, end).planes {
					n.stock = true
				}
			}
			switch kind := r.node().Kind; {
			case r.trim():
			case kind == Cylinder || kind == Cone:
				g.addTurnedStep(s, i)
			default:
				for _, n := range r.nodes {
					n.stock = true
				}
			}
		}
	}
}

func (g *graph) addTurnedStep(s *stack, i int) {
	r := s.rings[i]
	z, _ := s.stretch(i)
	g.add(found{
		family: "turned_steps", recordType: "TurnedStep", nodes: r.nodes, proved: g.exposed(g.margin(), r.nodes...),
		describe: func(sh *sheet) {
			middle := s.point((z[0] + z[1]) / 2)
			sh.axis(s.dir)
			sh.interval("lo", "hi", s.dir, s.point(z[0]), s.point(z[1]))
			sh.point("at", middle)
			sh.size("diameter", 2*r.most())
			sh.size("length", z[1]-z[0])
			sh.anchor(middle, s.dir)
			sh.label("turned Ø# x #", 2*r.most(), z[1]-z[0])
			if r.node().Kind == Cylinder {
				sh.trait("profile", "straight")
				return
			}
			sh.trait("profile", "tapered")
			sh.size("small_diameter", 2*r.least())
			sh.label(", tapering to Ø#", 2*r.least())
		},
	})
}
