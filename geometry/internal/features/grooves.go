package features

import "math"

func init() { register(&family{name: "grooves", runs: 20, listed: 40, find: findGrooves}) }

// A dip in a profile is a groove if it is narrow beside the diameter of its rim,
// and otherwise a diameter of its own. Where both rims are one diameter, it may be wider.
const grooveShare, evenGrooveShare = 0.17, 0.31

// grooveWidth, in millimetres, is a width that is a groove on any but the thinnest shaft.
const grooveWidth = 5.3

func findGrooves(g *graph) {
	for _, s := range g.stacks {
		rim := -1
		for i, r := range s.rings {
			if !r.wall() {
				continue
			}
			// Between two rims there is at most one wall, which is the floor.
			if rim >= 0 && !g.readGroove(s, rim, i) {
				for next := i + 1; next < len(s.rings); next++ {
					if s.rings[next].wall() {
						g.readGroove(s, rim, next)
						break
					}
				}
			}
			if !r.grooved {
				rim = i
			}
		}
	}
}

// readGroove reports whether the rings between two walls are a groove, and adds it if so.
func (g *graph) readGroove(s *stack, from, to int) bool {
	rims, between := [2]*ring{s.rings[from], s.rings[to]}, s.rings[from+1:to]
	if len(between) == 0 || between[0].grooved {
		return len(between) > 0
	}
	// Measured so, a groove is a dip on a shaft and in a bore alike.
	out := 1.0
	if s.inward {
		out = -1
	}
	floor, deepest := between[0], math.Inf(1)
	for _, r := range between {
		if low := min(out*r.least(), out*r.most()); low < deepest-g.tol || low < deepest+g.tol && r.wall() {
			floor, deepest = r, low
		}
	}
	rim := min(out*rims[0].r[1], out*rims[1].r[0])
	lo, hi := rims[0].z[1], rims[1].z[0]
	for _, r := range s.rings[from+1 : to+1] {
		if r.shoulders != nil && r.z[0] <= floor.z[0]+g.tol {
			lo = r.z[0]
		} else if r.shoulders != nil {
			hi = min(hi, r.z[0])
		}
	}
	widest := max(grooveShare*2*math.Abs(rim), min(grooveWidth, math.Abs(rim)))
	if g.equal(rims[0].r[1], rims[1].r[0]) {
		widest = max(widest, evenGrooveShare*2*math.Abs(rim))
	}
	if deepest > rim-g.margin() || hi-lo > widest || floor.cover < roundCover {
		return false
	}
	nodes := rims[1].shoulders
	for _, r := range between {
		if r.grooved, nodes = true, append(nodes[:len(nodes):len(nodes)], r.shoulders...); r == floor || !r.trim() {
			nodes = append(nodes, r.nodes...)
		}
	}
	profile := map[Kind]string{Cylinder: "square", Cone: "vee"}[floor.node().Kind]
	if profile == "" {
		profile = "round"
	}
	g.add(found{
		family: "grooves", recordType: "Groove", nodes: nodes, proved: g.exposed((rim-deepest)/4, floor.nodes...),
		describe: func(sh *sheet) {
			at := s.point((lo + hi) / 2)
			sh.axis(s.dir)
			sh.point("at", at)
			sh.size("width", hi-lo)
			sh.size("diameter", 2*math.Abs(deepest))
			sh.set("depth", Tidy(rim-deepest))
			sh.trait("profile", profile)
			sh.trait("internal", s.inward)
			sh.anchor(at, s.dir)
			if s.inward {
				sh.label("internal ")
			}
			sh.label(profile+" groove # wide to Ø#", hi-lo, 2*math.Abs(deepest))
		},
	})
	return true
}
