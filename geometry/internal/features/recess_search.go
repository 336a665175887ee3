package features

import (
	"cmp"
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// This file cuts the unclaimed faces into recesses. The surest evidence goes
// first: a floor walled all round, then a mouth with walls all round, then faces
// that concave edges hold together. Pieces that another cut has parted are rejoined.

// eachRecess offers a family the recesses that no other has taken.
func (g *graph) eachRecess(offer func(*recess)) {
	if !g.searched {
		g.searched = true
		g.findRecesses()
	}
	for _, r := range g.recesses {
		if !r.named {
			offer(r)
		}
	}
}

// A piece is faces that bound one hollow. Its recess is set if that is already known.
type piece struct {
	nodes  []*node
	recess *recess
	convex bool
}

func (g *graph) findRecesses() {
	var pieces []*piece
	for _, find := range []func() []*recess{g.walledFloors, g.walledMouths} {
		for _, r := range find() {
			nodes := r.all()
			for _, n := range nodes {
				n.taken = true
			}
			pieces = append(pieces, &piece{nodes, r, r.convex})
		}
	}
	var tangled []*node
	for _, p := range g.rejoin(append(pieces, g.hollows()...)) {
		if p.recess == nil {
			p.recess = g.sweepOf(p.nodes)
		}
		if p.recess != nil {
			g.recesses = append(g.recesses, p.recess)
		} else if len(p.nodes) > 1 {
			tangled = append(tangled, p.nodes...)
		}
	}
	g.untangle(tangled)
}

func unclaimed(nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.claimed })
}

func (g *graph) walledFloors() (found []*recess) {
	for _, n := range g.nodes {
		if n.Kind != Plane || n.claimed || n.stock || !n.outer().folds(concave) {
			continue
		}
		k := g.skirt(n, n.outer().sides, concave)
		r := &recess{axis: n.Dir, floors: []*node{n}, walls: unclaimed(append(k.walls, k.slopes...)), roots: unclaimed(k.trims), closed: true}
		// The far wall of an undercut is walled all round too, but faces a ceiling.
		if len(r.walls) > 0 && g.finish(r).depth() > g.tol && g.openTo(r.axis, r.hi, r.floors) {
			found = append(found, r)
		}
	}
	return found
}

func (g *graph) walledMouths() (found []*recess) {
	through := map[*node]*recess{}
	for _, n := range g.nodes {
		for i := range n.loops {
			r := g.belowMouth(n, &n.loops[i])
			if r == nil {
				continue
			}
			// A passage has two mouths.
			if k := slices.IndexFunc(r.walls, func(w *node) bool { return through[w] != nil }); k >= 0 && r.floors == nil {
				first := through[r.walls[k]]
				for _, w := range r.walls {
					first.walls = with(first.walls, w)
				}
				r = first
			} else {
				found = append(found, r)
			}
			for _, w := range r.walls {
				if r.floors == nil {
					through[w] = r
				}
			}
		}
	}
	for _, r := range found {
		g.finish(r)
	}
	return found
}

// belowMouth returns the recess that opens in an inner loop of a plane, or nil.
func (g *graph) belowMouth(plane *node, l *loop) *recess {
	if !l.inner {
		return nil
	}
	// Where a hole makes most of the mouth, the rest is a keyway.
	drilled := 0.0
	for i := range l.sides {
		if l.sides[i].to.claimed {
			drilled += l.sides[i].length
		}
	}
	if drilled > 0.47*l.length() || !l.folds(convex) {
		return nil
	}
	k := g.skirt(plane, l.sides, convex)
	r := &recess{axis: plane.Dir, walls: unclaimed(k.walls), closed: true}
	if k.slopes != nil || len(r.walls) == 0 || slices.ContainsFunc(r.walls, func(n *node) bool { return n.taken }) {
		return nil
	}
	// A mouth may be in a face that is not square to the cut.
	if axis, ok := commonDirection(k.walls); ok {
		r.axis = axis.Scale(math.Copysign(1, axis.Dot(plane.Dir)))
	}
	var floors, slopes []*node
	var look func(n *node)
	look = func(n *node) {
		for i := range n.sides {
			s := &n.sides[i]
			switch to := s.to; {
			case to.claimed || g.footing[s.Edge.Index] || s.fold() == convex || s.turn == free || to.lean(r.axis) < maxDraft:
			case to.Kind == Plane && along(to.Dir, r.axis):
				floors = with(floors, to)
			case to.trims(concave) && !slices.Contains(r.roots, to):
				r.roots = append(r.roots, to)
				look(to)
			case !to.trims(concave) && !to.trims(convex):
				slopes = with(slopes, to)
			}
		}
	}
	for _, n := range r.walls {
		look(n)
	}
	if floors == nil {
		if r.floors = slopes; slopes == nil {
			r.roots = nil
		}
		return r
	}
	deepest := slices.MinFunc(floors, func(a, b *node) int { return cmp.Compare(a.At.Dot(r.axis), b.At.Dot(r.axis)) })
	r.floors = slices.DeleteFunc(floors, func(n *node) bool { return !g.same(n, deepest) })
	// A small ledge partway down is no floor.
	if -reach(r.axis.Neg(), r.walls...) < deepest.At.Dot(r.axis)-g.margin() && totalArea(r.floors) < -0.23*enclosed(l.sides, r.axis) {
		r.floors, r.roots = nil, nil
	}
	return r
}

func totalArea(nodes []*node) (sum float64) {
	for _, n := range nodes {
		sum += n.area()
	}
	return sum
}

// hollows returns the sets of free faces that concave edges and fillets join.
func (g *graph) hollows() (pieces []*piece) {
	usable := func(n *node) bool {
		return !n.claimed && !n.taken && !n.stock && n.Kind != Unresolved && n.Kind != Triangles && (n.bevel == nil || n.bevel.turn == concave)
	}
	seen := map[*node]bool{}
	for _, first := range g.nodes {
		if seen[first] || !usable(first) {
			continue
		}
		seen[first] = true
		nodes := []*node{first}
		for k := 0; k < len(nodes); k++ {
			n := nodes[k]
			for i := range n.sides {
				s := &n.sides[i]
				filleted := s.turn == smooth && (n.Hollow || s.to.Hollow) && !n.trims(convex) && !s.to.trims(convex)
				if (s.turn == concave || filleted) && !g.footing[s.Edge.Index] && usable(s.to) && !seen[s.to] {
					seen[s.to], nodes = true, append(nodes, s.to)
				}
			}
		}
		bulges := slices.ContainsFunc(nodes, func(n *node) bool { return n.Kind != Plane && !n.Hollow })
		pieces = append(pieces, &piece{nodes: nodes, convex: !bulges && len(nodes) <= mostFaces && g.faces(nodes, nodes)})
	}
	return pieces
}

// mostFaces bounds the searches that are quadratic in the faces of one hollow.
const mostFaces = 96

// rejoin merges pieces that share a plane and bound one convex, empty space.
func (g *graph) rejoin(pieces []*piece) []*piece {
	sets := newSets(len(pieces))
	for _, m := range g.matches(pieces) {
		x, y := sets.root(m.pieces[0]), sets.root(m.pieces[1])
		if x == y || !g.oneHollow(pieces[x], pieces[y]) || !g.sees(m.planes[0], m.planes[1]) {
			continue
		}
		nodes := slices.Concat(pieces[x].nodes, pieces[y].nodes)
		if r := g.sweepOf(nodes); r != nil {
			sets.join(x, y)
			pieces[sets.root(x)] = &piece{nodes, r, true}
		}
	}
	var joined []*piece
	for i, p := range pieces {
		if sets.root(i) == i {
			joined = append(joined, p)
		}
	}
	return joined
}

// A match is two pieces that have a plane in common, and may be one.
type match struct {
	pieces [2]int
	planes [2]*node
	rank   []float64
}

// matches returns the pieces to try joining: the nearest first, and lone faces
// last, when the pieces that they may belong to are whole.
func (g *graph) matches(pieces []*piece) (matches []match) {
	type keyed struct {
		*node
		piece int
		key   float64
	}
	size, origin := g.body.Box.Diagonal(), g.body.Box.Center()
	var planes []keyed
	for i, p := range pieces {
		for _, n := range p.nodes {
			if n.Kind == Plane && p.convex {
				planes = append(planes, keyed{n, i, n.height(origin) + size*n.Dir.Dot(skew)})
			}
		}
	}
	slices.SortStableFunc(planes, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	for i, a := range planes {
		for j := i - 1; j >= 0 && a.key-planes[j].key < g.tol+2*angleTolerance*size; j-- {
			b := planes[j]
			if p, q := pieces[a.piece], pieces[b.piece]; p != q && g.oneHollow(p, q) && g.same(a.node, b.node) {
				rank := []float64{yes(len(p.nodes) == 1 || len(q.nodes) == 1), centroid(a.node).Dist(centroid(b.node))}
				matches = append(matches, match{[2]int{a.piece, b.piece}, [2]*node{a.node, b.node}, rank})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return slices.Compare(a.rank, b.rank) })
	return matches
}

func (g *graph) oneHollow(p, q *piece) bool {
	// Two windows in line are two features, as two holes in line are.
	whole := func(p *piece) bool { return p.recess != nil && p.recess.closed }
	if len(p.nodes)+len(q.nodes) == 2 || whole(p) && whole(q) && (p.recess.floors == nil) == (q.recess.floors == nil) {
		return false
	}
	return g.faces(p.nodes, q.nodes) && g.faces(q.nodes, p.nodes)
}

// sees reports whether some straight path just off two faces of one plane is free.
func (g *graph) sees(a, b *node) bool {
	return g.anySpot(a, func(s spot) bool {
		return g.anySpot(b, func(t spot) bool { return g.clear(s.at, t.at.Sub(s.at).Unit(), s.at.Dist(t.at)) })
	})
}

// sweepOf reads faces as one recess, or returns nil.
func (g *graph) sweepOf(nodes []*node) *recess {
	if len(nodes) > mostFaces || len(nodes) == 1 && (nodes[0].Kind != Cylinder || !nodes[0].Hollow || nodes[0].blend != nil) {
		return nil
	}
	if r := g.onFloor(nodes, angleTolerance); r != nil {
		return r
	}
	if axis, ok := commonDirection(nodes); ok {
		// Fillets alone, with nothing between them, are no recess.
		if !slices.ContainsFunc(nodes, func(n *node) bool { return n.blend == nil || n.blend.halfRound() }) {
			return nil
		}
		return g.finish(&recess{axis: axis, walls: nodes, closed: surrounds(axis, nodes) && cyclic(nodes)})
	}
	return g.onFloor(nodes, maxDraft)
}

// onFloor finds the best plane on which all the other faces stand as walls, leaning no more than the given sine.
func (g *graph) onFloor(nodes []*node, lean float64) (best *recess) {
	var bestRank []float64
	for _, floor := range nodes {
		if floor.Kind != Plane {
			continue
		}
		r := &recess{axis: floor.Dir}
		for _, n := range nodes {
			switch {
			case g.same(n, floor):
				r.floors = append(r.floors, n)
			case n.lean(r.axis) < lean:
				r.walls = append(r.walls, n)
			case n.trims(concave) && (n.blend == nil || !n.blend.halfRound()) && -reach(r.axis.Neg(), n) < floor.At.Dot(r.axis)+g.margin()+g.body.Gap:
				r.roots = append(r.roots, n)
			}
		}
		if r.walls == nil || r.floors[0] != floor || len(r.floors)+len(r.walls)+len(r.roots) < len(nodes) || !g.faces(r.floors[:1], r.walls) {
			continue
		}
		g.finish(r)
		r.closed = r.convex && surrounds(r.axis, r.walls)
		rank := []float64{yes(r.closed), yes(g.aligned(r.axis)), -float64(len(r.roots)), -coarse(r.depth()), coarse(totalArea(r.floors))}
		if best == nil || slices.Compare(rank, bestRank) > 0 {
			best, bestRank = r, rank
		}
	}
	return best
}

func yes(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// commonDirection returns the direction along which all the faces run, if there is one.
func commonDirection(nodes []*node) (axis r3.Vec, ok bool) {
	for _, n := range nodes {
		if n.Kind == Cylinder {
			axis = n.Dir
			break
		}
		for i := range n.sides {
			if d := nodes[0].sides; len(d) > 0 && d[0].normal.Cross(n.sides[i].normal).Norm2() > axis.Norm2() {
				axis = d[0].normal.Cross(n.sides[i].normal)
			}
		}
	}
	ok, axis = axis.Norm() > angleTolerance, axis.Unit()
	return axis, ok && !slices.ContainsFunc(nodes, func(n *node) bool { return n.lean(axis) > angleTolerance })
}

// cyclic reports whether some of the faces join in a ring.
func cyclic(nodes []*node) bool {
	joined := newSets(len(nodes))
	for i, a := range nodes {
		for j, b := range nodes[:i] {
			if slices.ContainsFunc(a.sides, func(s side) bool { return s.to == b }) {
				if joined.root(i) == joined.root(j) {
					return true
				}
				joined.join(i, j)
			}
		}
	}
	return false
}

// untangle reads what no single sweep explains as floors, the largest first, each
// with the walls that rise from it. Floors of one size are taken together, so
// that their order in the file has no say.
func (g *graph) untangle(nodes []*node) {
	planes := slices.DeleteFunc(nodes, func(n *node) bool { return n.Kind != Plane || n.bevel != nil })
	slices.SortStableFunc(planes, func(a, b *node) int { return cmp.Compare(b.area(), a.area()) })
	for len(planes) > 0 {
		count := 1
		for count < len(planes) && g.equal(math.Sqrt(planes[count].area()), math.Sqrt(planes[count-1].area())) {
			count++
		}
		first := len(g.recesses)
		for _, n := range planes[:count] {
			if n.taken {
				continue
			}
			k := g.skirt(n, n.outer().sides, concave)
			r := &recess{axis: n.Dir, floors: []*node{n}, walls: unclaimed(k.walls), roots: unclaimed(k.trims)}
			if len(r.walls) > 0 && g.finish(r).depth() > g.tol && g.openTo(r.axis, r.hi, r.floors) {
				g.recesses = append(g.recesses, r)
			}
		}
		for _, r := range g.recesses[first:] {
			for _, n := range r.core() {
				n.taken = true
			}
		}
		planes = planes[count:]
	}
}
