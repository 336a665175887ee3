package features

import (
	"fmt"
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

const holes = "holes"

func init() { register(&family{name: holes, runs: 30, listed: 10, find: findHoles}) }

const (
	// holeCover is the least share of a turn that a hole's wall has. A keyway leaves
	// more; the end of a slot and a notch in an edge have less.
	holeCover = 0.69
	// A step is a spotface if it is no deeper than spotDepth millimetres, and under spotShare of its diameter.
	spotDepth, spotShare = 1.0, 0.2
)

// bore is a hole, with its stack running from the mouth inward.
type bore struct {
	*stack
	// first and last are the rings that have the narrowest wall.
	first, last int
	// steps and cones are the wider walls and the cones on each side of it, outermost first.
	steps  [2][]step
	cones  [2][]*ring
	bottom string
	// reversible says that both ends are alike.
	reversible bool
	// obstructed says that a drill that ran on past the exit would meet the part again.
	obstructed bool
	found      *found
}

// step is a wall wider than the bore, from its rim at height top to its shoulder.
type step struct{ diameter, top, depth float64 }

func (t step) spotface(tol float64) bool {
	return t.depth <= spotDepth+tol && t.depth < spotShare*t.diameter-tol
}

func findHoles(g *graph) {
	for _, s := range g.stacks {
		if s.inward {
			g.readHole(s)
		}
	}
}

func (g *graph) readHole(s *stack) {
	b := g.boreOf(s)
	if b == nil {
		return
	}
	ends := [2]ending{g.endOf(s, s.rings[0], 0), g.endOf(s, s.rings[len(s.rings)-1], 1)}
	closed := [2]bool{ends[0].point || ends[0].walled, ends[1].point || ends[1].walled}
	if closed[0] && closed[1] {
		return
	}
	var blocked [2]bool
	for end, z := range b.span() {
		blocked[end] = !closed[end] && !g.escapes(s.point(z), s.way(end))
	}
	// The mouth is the open end, then the one with more cut into it, then the one that a drill can reach.
	order := slices.Compare(b.mouthRank(0, closed[0]), b.mouthRank(1, closed[1]))
	reversible := order == 0
	if reversible && blocked[0] == blocked[1] || order < 0 || reversible && blocked[0] {
		b = g.boreOf(s.flipped())
		ends[1], closed[1], blocked[1] = ends[0], closed[0], blocked[0]
	}
	b.reversible, b.obstructed = reversible, blocked[1]
	floor := b.readBottom(ends[1], closed[1])
	if !b.rings[b.first].wall() && ends[1].point && b.rings[b.first].node().Kind == Cone {
		// A cone alone is a spot left by a drill's tip, and a countersink with no hole.
		g.bores = append(g.bores, &bore{stack: b.stack, cones: [2][]*ring{{b.rings[b.first]}}})
		return
	}
	b.found = g.add(found{family: holes, recordType: "HoleRecord", nodes: append(b.nodes(), floor...), proved: g.proveHole(b), describe: func(s *sheet) { b.describe(s, g.tol) }})
	g.bores = append(g.bores, b)
}

// boreOf reads a stack as a hole whose mouth is at its lower end. It returns nil if it has no round wall.
func (g *graph) boreOf(s *stack) *bore {
	b := &bore{stack: s, first: -1}
	for _, usable := range []func(*ring) bool{(*ring).wall, func(r *ring) bool { return r.node().Kind == Cone && r.node().bevel == nil }} {
		for i, r := range s.rings {
			switch {
			case !usable(r) || r.grooved || r.cover < holeCover || r.node().claimed:
			case b.first < 0 || r.least() < s.rings[b.first].least()-g.tol:
				b.first, b.last = i, i
			case g.equal(r.least(), s.rings[b.first].least()):
				b.last = i
			}
		}
		if b.first >= 0 {
			break
		}
	}
	if b.first < 0 {
		return nil
	}
	b.steps[0], b.cones[0] = g.approach(s, b.first)
	if b.last+1 < len(s.rings) {
		b.steps[1], b.cones[1] = g.approach(s.flipped(), len(s.rings)-1-b.last)
	}
	return b
}

// approach lists what is cut into the first rings of a stack, on the way to its bore.
func (g *graph) approach(s *stack, count int) (steps []step, cones []*ring) {
	for i, r := range s.rings[:count] {
		switch {
		case r.grooved || r.node().claimed:
		case r.wall():
			z, _ := s.stretch(i)
			if n := len(steps) - 1; n >= 0 && g.equal(steps[n].diameter, 2*r.least()) {
				steps[n].depth = z[1] - steps[n].top
			} else {
				steps = append(steps, step{2 * r.least(), z[0], z[1] - z[0]})
			}
		case r.node().Kind == Cone && r.r[0] > r.r[1] && (i == 0 || r.shoulders != nil || r.taper() < steepestSeat):
			cones = append(cones, r)
		}
	}
	return steps, cones
}

// steepestSeat is the included angle, in degrees, up to which a cone under a
// counterbore is a seat for a screw. Beyond it, it is what a drill's tip left.
const steepestSeat = 113

// mouthRank orders the ends by how likely a drill went in there.
func (b *bore) mouthRank(end int, closed bool) []float64 {
	if closed {
		return nil
	}
	rank := []float64{float64(len(b.steps[end])), float64(len(b.cones[end]))}
	for _, t := range b.steps[end] {
		rank = append(rank, coarse(t.diameter), coarse(t.depth))
	}
	for _, r := range b.cones[end] {
		rank = append(rank, coarse(r.most()), coarse(r.length()))
	}
	return append(rank, coarse(b.rings[[2]int{b.first, b.last}[end]].r[end]))
}

// coarse rounds a size, at no round number, so that equal sizes compare equal.
func coarse(x float64) float64 { return math.Floor(x*731.3 + 0.417) }

func (b *bore) span() [2]float64 { return [2]float64{b.rings[0].z[0], b.rings[len(b.rings)-1].z[1]} }

func (b *bore) radius() float64 {
	if r := b.rings[b.first]; r.node().Kind == Cylinder {
		return r.node().Radius
	}
	return b.rings[b.first].least()
}

// readBottom names the far end, and returns the faces that close it.
func (b *bore) readBottom(e ending, closed bool) (floor []*node) {
	last := b.rings[len(b.rings)-1]
	floor = slices.DeleteFunc(e.planes, func(n *node) bool { return n.Dir.Dot(b.dir) > 0 })
	tip := last.node().Kind == Cone && !last.wall() && last.r[1] < 0.47*last.r[0]
	switch {
	case !closed:
		b.bottom = "through"
		return nil
	case tip:
		b.bottom = "drill_point"
	case len(floor) > 0:
		b.bottom = "flat"
	default:
		b.bottom = "unknown"
	}
	return capped(last, floor)
}

// nodes returns the hole's walls and shoulders. Its countersinks, grooves and rounded edges have records of their own.
func (b *bore) nodes() (nodes []*node) {
	for _, r := range b.rings {
		for _, n := range r.shoulders {
			if !n.claimed {
				nodes = append(nodes, n)
			}
		}
		sunk := slices.ContainsFunc(slices.Concat(b.cones[0], b.cones[1]), func(c *ring) bool { return c.node() == r.node() && isCountersink(c) })
		if !r.node().claimed && !sunk && r.node().blend == nil {
			nodes = append(nodes, r.nodes...)
		}
	}
	return nodes
}

// proveHole looks down the axis and just inside the wall. A blind hole must also end where it is said to.
func (g *graph) proveHole(b *bore) bool {
	const nearWall = 0.83
	z, end := b.span(), b.rings[b.last].z[1]
	if b.bottom == "through" {
		end = z[1] + 2*g.margin()
	}
	start, across := b.point(z[0]-g.margin()), r3.Frame(r3.Vec{}, b.dir, r3.Vec{})
	for _, out := range [...]r3.Vec{{}, across.X, across.Y, across.X.Neg(), across.Y.Neg()} {
		if !g.clear(start.AddScaled(nearWall*b.radius(), out), b.dir, end-z[0]-g.tol) {
			return false
		}
	}
	return b.bottom != "unknown" && b.rings[b.first].cover > 0.99
}

// location is where the first wall starts.
func (b *bore) location() r3.Vec {
	if len(b.steps[0]) > 0 {
		return b.point(b.steps[0][0].top)
	}
	return b.point(b.rings[b.first].z[0])
}

// middle places the hole by a point that does not depend on which end is called its mouth.
func (b *bore) middle() r3.Vec {
	if z := b.span(); b.bottom == "through" {
		return b.point((z[0] + z[1]) / 2)
	}
	return b.point(b.span()[0])
}

var bottomWords = map[string]string{"flat": "flat bottom", "drill_point": "drill point", "unknown": "bottom not plain"}

func (b *bore) describe(s *sheet, tol float64) {
	wall, z := b.rings[b.first], b.span()
	diameter, depth := 2*b.radius(), b.rings[b.last].z[1]-wall.z[0]
	s.direction("axis", b.dir)
	s.point("location", b.location())
	s.size("diameter", diameter)
	s.trait("bottom", b.bottom)
	s.aim(b.middle(), b.dir)
	s.Directed = !b.reversible
	s.from(b.dir.Neg())
	s.Mouths = []Mouth{{s.place.Point(b.point(z[0])), s.Axis, diameter, z[1] - z[0]}}
	if b.bottom == "through" {
		s.extent("depth", depth)
		s.label("Ø# through", diameter)
		s.Mouths = append(s.Mouths, Mouth{s.place.Point(b.point(z[1])), s.Axis.Neg(), diameter, z[1] - z[0]})
	} else {
		s.size("depth", depth)
		s.label("Ø# x # deep, "+bottomWords[b.bottom], diameter, depth)
	}
	if tip := b.rings[len(b.rings)-1]; b.bottom == "drill_point" {
		s.size("tip_angle", tip.taper())
	}
	s.sizeIfAny("taper", wall.taper())
	s.labelIfAny(", #° taper", wall.taper())
	if b.obstructed {
		s.set("exit_obstructed", true)
	}
	b.describeSteps(s, tol)
	b.describeCones(s)
}

func (b *bore) describeSteps(s *sheet, tol float64) {
	steps := b.steps[0]
	named := func(name, word string, t *step) {
		s.presence(name, t != nil)
		if s.set(name, nil); t != nil {
			s.size(name+".diameter", t.diameter)
			s.size(name+".depth", t.depth)
			s.label(", "+word+" Ø# x #", t.diameter, t.depth)
		}
	}
	var spotface, cbore *step
	if len(steps) > 0 && steps[0].spotface(tol) {
		spotface, steps = &steps[0], steps[1:]
	}
	if n := len(steps) - 1; n >= 0 {
		cbore, steps = &steps[n], steps[:n]
	}
	named("cbore", "counterbore", cbore)
	named("spotface", "spotface", spotface)
	for i, list := range [2][]step{steps, b.steps[1]} {
		for _, t := range list {
			s.item([2]string{"outer_steps", "far_steps"}[i], Size{Name: "diameter", Value: t.diameter}, Size{Name: "depth", Value: t.depth})
			s.label([2]string{", step Ø# x #", ", far side step Ø# x #"}[i], t.diameter, t.depth)
		}
	}
}

func (b *bore) describeCones(s *sheet) {
	s.set("csink", nil)
	sunk := false
	for end, cones := range b.cones {
		far := [2]string{"", "far side "}[end]
		for _, r := range cones {
			if !isCountersink(r) {
				s.item([2]string{"mouth_chamfers", "far_chamfers"}[end], Size{Name: "diameter", Value: 2 * r.r[0]}, Size{Name: "depth", Value: r.length()})
				s.label(", "+far+"chamfer # x #°", r.length(), r.taper()/2)
				continue
			}
			if s.label(", "+far+"countersink Ø# x #°", 2*r.r[0], r.taper()); end == 0 && !sunk {
				sunk = true
				b.describeCountersink(s, "csink.", end, r)
			}
		}
	}
	s.presence("csink", sunk)
}

// item appends an object of sizes to a parameter that is a list.
func (s *sheet) item(list string, sizes ...Size) {
	items, _ := s.Parameters[list].([]map[string]any)
	item := map[string]any{}
	for _, size := range sizes {
		item[size.Name] = Tidy(size.Value)
		s.Sizes = append(s.Sizes, Size{Name: fmt.Sprintf("%s.%d.%s", list, len(items), size.Name), Value: size.Value})
	}
	s.set(list, append(items, item))
}

// rim returns the centre of the wide end of one of the cones at an end, and the way into the hole from there.
func (b *bore) rim(end int, cone *ring) (at, inward r3.Vec) {
	inward = b.way(1 - end)
	return b.at.AddScaled(cone.z[0], inward), inward
}
