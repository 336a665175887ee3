package features

const countersinks = "countersinks"

func init() { register(&family{name: countersinks, runs: 31, listed: 11, find: findCountersinks}) }

// A cone at a hole's mouth is a countersink if it opens to sinkRatio times the
// hole and its included angle is at most flattestSink degrees. Otherwise it only breaks the edge.
const sinkRatio, flattestSink = 1.5, 160

func isCountersink(r *ring) bool {
	return r.most() >= sinkRatio*r.least()*(1-1e-6) && r.taper() <= flattestSink+1e-4
}

func findCountersinks(g *graph) {
	for _, b := range g.bores {
		for end, cones := range b.cones {
			for _, r := range cones {
				if !isCountersink(r) {
					continue
				}
				rim, inward := b.rim(end, r)
				g.add(found{
					family: countersinks, recordType: "CounterSink", nodes: r.nodes,
					proved: r.cover > 0.99 && g.clear(rim, inward, r.length()-g.margin()),
					describe: func(s *sheet) {
						b.describeCountersink(s, "", end, r)
						s.aim(rim, inward)
						s.from(inward.Neg())
						s.label("countersink Ø# x #°", 2*r.r[0], r.taper())
					},
				})
			}
		}
	}
}

func (b *bore) describeCountersink(s *sheet, prefix string, end int, r *ring) {
	rim, inward := b.rim(end, r)
	s.direction(prefix+"axis", inward)
	s.point(prefix+"location", rim)
	s.size(prefix+"major_diameter", 2*r.r[0])
	s.size(prefix+"drill_diameter", 2*r.r[1])
	s.size(prefix+"included_angle", r.taper())
	s.size(prefix+"depth", r.length())
}
