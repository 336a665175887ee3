package features

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

const holePatterns = "hole_patterns"

func init() { register(&family{name: holePatterns, runs: 32, listed: 12, find: findHolePatterns}) }

// listedMembers is the most holes whose parameters a pattern repeats. Each hole names its pattern anyway.
const listedMembers = 24

// findHolePatterns looks for order among like holes whose mouths are in one plane.
func findHolePatterns(g *graph) {
	identity := r3.Identity()
	var groups [][]*bore
	byLabel := map[string][]int{}
	for _, b := range g.bores {
		if b.found == nil {
			continue
		}
		label := b.found.record(&identity).Label
		k := slices.IndexFunc(byLabel[label], func(i int) bool { return g.level(groups[i][0], b) })
		if k < 0 {
			k, byLabel[label], groups = len(byLabel[label]), append(byLabel[label], len(groups)), append(groups, nil)
		}
		groups[byLabel[label][k]] = append(groups[byLabel[label][k]], b)
	}
	for _, group := range groups {
		if len(group) < 3 {
			continue
		}
		// Holes that are alike from both ends are all seen from the first one's side.
		axis, height := group[0].dir, group[0].location().Dot(group[0].dir)
		points := make([]r3.Vec, len(group))
		for i, b := range group {
			points[i] = level(b.at, axis, height)
		}
		for _, a := range arrange(points, axis, 3*g.tol) {
			g.addPattern(a, group, points)
		}
	}
}

// level reports whether two holes run the same way from the same plane.
func (g *graph) level(a, b *bore) bool {
	if a.reversible {
		return parallel(a.dir, b.dir) && g.equal(a.middle().Dot(a.dir), b.middle().Dot(a.dir)) && g.equal(a.span()[1]-a.span()[0], b.span()[1]-b.span()[0])
	}
	return along(a.dir, b.dir) && g.equal(a.location().Dot(a.dir), b.location().Dot(a.dir))
}

func (g *graph) addPattern(a arrangement, group []*bore, points []r3.Vec) {
	f := found{family: holePatterns, proved: true}
	var places, middles []r3.Vec
	for _, i := range a.members {
		f.nodes, f.proved = append(f.nodes, group[i].found.nodes...), f.proved && group[i].found.proved
		places, middles = append(places, points[i]), append(middles, group[i].middle())
	}
	first, centre, count := group[a.members[0]], shape.Mean(places), len(a.members)
	if a.centre != nil {
		centre = *a.centre
	}
	// Four holes on a square are a bolt circle if there is something round for them to circle.
	if a.kind == rectangleSet && g.equal(a.steps[0].Norm(), a.steps[1].Norm()) && slices.ContainsFunc(g.stacks, func(s *stack) bool {
		return parallel(s.dir, first.dir) && centre.Sub(s.at).Reject(s.dir).Norm() <= 3*g.tol
	}) {
		a.kind = boltCircle
	}
	f.recordType = [...]string{boltCircle: "BoltCircle", grid: "RectGrid", rectangleSet: "RectangularHoleSet", row: "LinearArray"}[a.kind]
	f.describe = func(s *sheet) {
		s.count("count", count)
		s.trait("arrangement", f.recordType)
		s.point("center", centre)
		s.anchor(shape.Mean(middles), first.dir)
		a.describe(s, first.dir, 2*places[0].Sub(centre).Reject(first.dir).Norm())
		if count > listedMembers {
			return
		}
		members := make([]map[string]any, count)
		for k, i := range a.members {
			members[k] = group[i].found.record(s.place).Parameters
		}
		s.set("holes", members)
	}
	g.add(f)
}

func (a *arrangement) describe(s *sheet, axis r3.Vec, diameter float64) {
	long, short := a.steps[0].Norm(), a.steps[1].Norm()
	switch a.kind {
	case boltCircle:
		s.size("diameter", diameter)
		s.trait("evenly_spaced", a.centre == nil)
		if a.centre != nil {
			s.label("unevenly spaced ")
		}
		s.label("on a Ø# bolt circle", diameter)
		return
	case row:
		s.size("pitch", long)
		s.set("direction", TidyDirection(s.ruler(a.steps[0].Unit()).dir))
		s.label("in a row at # pitch", long)
		return
	case rectangleSet:
		s.size("width", long)
		s.size("height", short)
		s.label("on a # x # rectangle", long, short)
	case grid:
		s.count("cols", a.counts[0])
		s.count("rows", a.counts[1])
		s.size("col_pitch", long)
		s.size("row_pitch", short)
		s.label("in a # x # grid at # x # pitch", float64(a.counts[0]), float64(a.counts[1]), long, short)
	}
	// The angle counts from the first file axis that is not the holes' own.
	along := s.ruler(a.steps[0].Unit()).dir
	frame := r3.Frame(r3.Vec{}, s.ruler(axis).dir, r3.Vec{X: 1})
	if letter(frame.Z) == "x" {
		frame = r3.Frame(r3.Vec{}, frame.Z, r3.Vec{Y: 1})
	}
	s.set("direction", TidyDirection(along))
	s.set("angle", math.Mod(Tidy(degrees(math.Atan2(along.Dot(frame.Y), along.Dot(frame.X)))+360), 180))
}
