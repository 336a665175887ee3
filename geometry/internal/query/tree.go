package query

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// tree is a hierarchy of boxes with eight children to a node, so that one vector
// instruction tests a side of them all. Boxes are float32, about the tree's
// centre, and padded so that rounding never hides a leaf.
type tree struct {
	nodes  []simd.Node
	centre r3.Vec
	box    r3.Box
}

// leaf is a child of a node: a kind and an index. An inner node is one kind.
type leaf int32

// leafKind says what a leaf's index counts, and so how it is tested.
type leafKind uint8

const (
	innerNode leafKind = iota
	// These index a body's faces. A ruled face is a cylinder or a cone, a ring a torus with a hole, and a round one any other with a closed form.
	planeLeaf
	ruledLeaf
	sphereLeaf
	ringLeaf
	roundLeaf
	// These index a body's cells.
	pieceLeaf
	triangleLeaf
	// These index a scene's instances, and a body's arcs.
	instanceLeaf
	arcLeaf
	// These mark the bottom of a stack: that of a body within a scene, and the very bottom.
	exitLeaf
	endLeaf
	leafKinds
)

const noLeaf = leaf(endLeaf)

func newLeaf(kind leafKind, index int) leaf { return leaf(index<<simd.KindBits | int(kind)) }

func (l leaf) kind() leafKind { return leafKind(l & (1<<simd.KindBits - 1)) }
func (l leaf) index() int32   { return int32(l >> simd.KindBits) }

// isAnalytic reports whether the index is that of a face.
func (l leaf) isAnalytic() bool { return l.kind() >= planeLeaf && l.kind() <= roundLeaf }

const (
	width     = simd.Width
	nodeBytes = 224
	// padFraction pads each box by this fraction of the tree's size: some ten times
	// what a slab test in float32 can be out by.
	padFraction = 2e-6
	// balancedDepth is the depth past which boxes are split evenly, whatever their
	// areas. Eleven more levels hold 2³³ leaves.
	balancedDepth = simd.MaxDepth - 11
)

// bounds is a box of the tree: its low corner, then its high one.
type bounds [6]float32

var noBounds = bounds{math.MaxFloat32, math.MaxFloat32, math.MaxFloat32, -math.MaxFloat32, -math.MaxFloat32, -math.MaxFloat32}

func (b *bounds) add(c *bounds) {
	for k := range 3 {
		b[k], b[k+3] = min(b[k], c[k]), max(b[k+3], c[k+3])
	}
}

func (b *bounds) area() float32 {
	x, y, z := b[3]-b[0], b[4]-b[1], b[5]-b[2]
	return x*y + y*z + z*x
}

type boxedLeaf struct {
	bounds
	leaf leaf
}

// group is some leaves and the box around them.
type group struct {
	leaves []boxedLeaf
	bounds
}

func newGroup(leaves []boxedLeaf) group {
	g := group{leaves, noBounds}
	for i := range leaves {
		g.add(&leaves[i].bounds)
	}
	return g
}

// newTree returns the tree in which leafOf(i) has box i.
func newTree(boxes []r3.Box, leafOf func(i int) leaf) tree {
	t := tree{box: r3.EmptyBox()}
	for _, b := range boxes {
		t.box = t.box.Union(b)
	}
	if len(boxes) == 0 {
		return t
	}
	t.centre = t.box.Center()
	pad := padFraction*t.box.Diagonal() + touchFraction*t.centre.Norm() + 1e-12
	t.box = t.box.Grow(pad)
	leaves := make([]boxedLeaf, len(boxes))
	for i, b := range boxes {
		b = b.Grow(pad)
		lo, hi := b.Min.Sub(t.centre), b.Max.Sub(t.centre)
		leaves[i] = boxedLeaf{bounds{float32(lo.X), float32(lo.Y), float32(lo.Z), float32(hi.X), float32(hi.Y), float32(hi.Z)}, leafOf(i)}
	}
	t.nodes = make([]simd.Node, 0, len(leaves)/4+1)
	t.grow(newGroup(leaves), 0)
	return t
}

// grow adds the node for a group, by splitting its largest part until there are eight.
func (t *tree) grow(g group, depth int) int {
	var parts [width]group
	n := 0
	if len(g.leaves) <= width {
		for ; n < len(g.leaves); n++ {
			parts[n] = group{g.leaves[n : n+1], g.leaves[n].bounds}
		}
	} else {
		for parts[0], n = g, 1; n < width; n++ {
			// A part that fits in one node is only split if it can be taken in whole.
			pick, highest := -1, float32(-1)
			for i, p := range parts[:n] {
				size := p.area()
				if depth >= balancedDepth {
					size = float32(len(p.leaves))
				}
				if count := len(p.leaves); size > highest && count > 1 && (count > width || n+count-1 <= width) {
					pick, highest = i, size
				}
			}
			if pick < 0 {
				break
			}
			parts[pick], parts[n] = parts[pick].split(depth >= balancedDepth)
		}
	}
	index := len(t.nodes)
	t.nodes = append(t.nodes, simd.Node{})
	var made simd.Node
	for i := range width {
		box := noBounds
		if p := parts[i]; i < n && len(p.leaves) == 1 {
			box, made.Child[i] = p.bounds, int32(p.leaves[0].leaf)
		} else if i < n {
			box, made.Child[i] = p.bounds, int32(newLeaf(innerNode, t.grow(p, depth+1)))
		}
		for k := range 3 {
			made.Sides[k][0][i], made.Sides[k][1][i] = box[k], box[k+3]
		}
	}
	t.nodes[index] = made
	return index
}

// split parts a group where the surface area heuristic, over binned centres, is least.
func (g *group) split(evenly bool) (a, b group) {
	const maxBins = 12
	bins := min(maxBins, len(g.leaves)+1)
	var bestAxis, bestBin int
	var scales [3]float32
	lowest := float32(math.Inf(1))
	binOf := func(l *boxedLeaf, k int) int {
		return min(int((l.bounds[k]+l.bounds[k+3]-2*g.bounds[k])*scales[k]), bins-1)
	}
	longest := max(g.bounds[3]-g.bounds[0], g.bounds[4]-g.bounds[1], g.bounds[5]-g.bounds[2])
	for k := 0; k < 3 && !evenly; k++ {
		extent := g.bounds[k+3] - g.bounds[k]
		if !(extent > longest/8) {
			continue
		}
		scales[k] = float32(bins) / (2 * extent)
		var boxes [maxBins]bounds
		var counts [maxBins]int
		for i := range g.leaves {
			l := &g.leaves[i]
			if bin := binOf(l, k); counts[bin] == 0 {
				boxes[bin], counts[bin] = l.bounds, 1
			} else {
				boxes[bin].add(&l.bounds)
				counts[bin]++
			}
		}
		var after [maxBins]bounds
		box := noBounds
		for i := bins - 1; i > 0; i-- {
			if counts[i] > 0 {
				box.add(&boxes[i])
			}
			after[i] = box
		}
		box = noBounds
		for i, before := 0, 0; i < bins-1; i++ {
			before += counts[i]
			if counts[i] == 0 || before == len(g.leaves) {
				continue
			}
			box.add(&boxes[i])
			if cost := box.area()*float32(before) + after[i+1].area()*float32(len(g.leaves)-before); cost < lowest {
				lowest, bestAxis, bestBin, a.bounds, b.bounds = cost, k, i, box, after[i+1]
			}
		}
	}
	if math.IsInf(float64(lowest), 1) {
		return newGroup(g.leaves[:len(g.leaves)/2]), newGroup(g.leaves[len(g.leaves)/2:])
	}
	mid := 0
	for i := range g.leaves {
		if binOf(&g.leaves[i], bestAxis) <= bestBin {
			g.leaves[i], g.leaves[mid] = g.leaves[mid], g.leaves[i]
			mid++
		}
	}
	a.leaves, b.leaves = g.leaves[:mid], g.leaves[mid:]
	return a, b
}

// placedBox returns a box that holds the tree once moved. Going by the root's
// children gives a closer one than turning the whole box.
func (t *tree) placedBox(place *r3.Transform) r3.Box {
	abs := func(v r3.Vec) r3.Vec { return r3.V(math.Abs(v.X), math.Abs(v.Y), math.Abs(v.Z)) }
	spread := r3.Transform{X: abs(place.X), Y: abs(place.Y), Z: abs(place.Z)}
	box := r3.EmptyBox()
	for i := 0; i < width && hasChild(&t.nodes[0], i); i++ {
		child := t.childBox(&t.nodes[0], i)
		middle, half := place.Point(child.Center()), spread.Dir(child.Size().Scale(0.5))
		box = box.Union(r3.Box{Min: middle.Sub(half), Max: middle.Add(half)})
	}
	return box
}

// leaves yields each leaf with its box.
func (t *tree) leaves(yield func(leaf, r3.Box) bool) {
	for k := range t.nodes {
		node := &t.nodes[k]
		for i := 0; i < width && hasChild(node, i); i++ {
			if l := leaf(node.Child[i]); l.kind() != innerNode && !yield(l, t.childBox(node, i)) {
				return
			}
		}
	}
}

// hasChild reports whether a node's place i is used. The used ones come first.
func hasChild(n *simd.Node, i int) bool { return n.Sides[0][0][i] <= n.Sides[0][1][i] }

func (t *tree) childBox(n *simd.Node, i int) r3.Box {
	corner := func(side int) r3.Vec {
		return t.centre.Add(r3.V(float64(n.Sides[0][side][i]), float64(n.Sides[1][side][i]), float64(n.Sides[2][side][i])))
	}
	return r3.Box{Min: corner(0), Max: corner(1)}
}
