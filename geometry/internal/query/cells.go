package query

import (
	"math"
	"slices"
	"sync"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// body is one brep.Body with its tree, whose leaves are cells.
type body struct {
	tree  tree
	cells []cell
	faces []face
	// touch is the distance within which a point is on a surface.
	touch    float64
	size     float64
	encloses bool
	*brep.Body
	// owners has the instance of each face, in the body of a flattened scene. That has no Body.
	owners []*instance

	// The edges only matter to nearest points, so the tree that has them too waits for the first of those.
	nearOnce sync.Once
	nearTree tree
	arcs     []arc
}

// cell is a part of a face with a box of its own. On an analytic face the cells
// only say where to look, and the whole face is tested; item then means nothing.
// Otherwise it is the index of a piece or triangle.
type cell struct{ face, item int32 }

func (b *body) triangle(cell int32) *[3]r3.Vec {
	c := b.cells[cell]
	return &b.faces[c.face].triangles[c.item]
}

func (b *body) piece(cell int32) *shape.Piece {
	c := b.cells[cell]
	return &b.faces[c.face].pieces[c.item]
}

// cover is one face's boxes and, on a spline, the piece in each.
type cover struct {
	boxes  []r3.Box
	pieces []shape.Piece
}

// touchFraction is body.touch as a fraction of the body's size and distance from the origin.
const touchFraction = 1e-10

// buildTree builds the tree over the faces' covers.
func (b *body) buildTree(covers []cover) {
	b.encloses = b.Watertight()
	count := 0
	for _, c := range covers {
		count += len(c.boxes)
	}
	boxes := make([]r3.Box, 0, count)
	b.cells = make([]cell, 0, count)
	for i, c := range covers {
		for item := range c.boxes {
			b.cells = append(b.cells, cell{int32(i), int32(item)})
		}
		boxes = append(boxes, c.boxes...)
	}
	b.tree = newTree(boxes, func(i int) leaf {
		face := b.cells[i].face
		if b.faces[face].analytic != nil {
			i = int(face)
		}
		return newLeaf(b.faces[face].kind, i)
	})
	if count > 0 {
		b.size = b.tree.box.Diagonal()
		b.touch = touchFraction * (b.size + b.tree.centre.Norm())
	}
}

const (
	// splitGain is the most that two boxes' area may be, as a fraction of the one that
	// they replace. A ray meets a box in proportion to its area.
	splitGain = 0.8
	// minCellFraction stops splitting for area at this fraction of the body's size: rays
	// seldom meet so small a box.
	minCellFraction = 0.04
	// maxBend is the tangent by which a spline's piece may turn from its middle.
	// A ray within about that angle of the surface needs the slow search.
	maxBend = 0.2
	// maxDepth bounds the halvings of a face or patch.
	maxDepth = 7
	// A piece that bends by more than curled can have several nearest points, of which
	// a search finds one. It may be halved up to maxCurledDepth times.
	curled         = 1
	maxCurledDepth = 10
)

type coverer struct {
	cover
	face    *brep.Face
	limit   r3.Box
	minSize float64
	scratch *shape.Scratch
}

// coverFace cuts a face into cells whose boxes hold it closely, bands included.
func coverFace(f *brep.Face, scratch *shape.Scratch) cover {
	c := coverer{face: f, minSize: minCellFraction * f.Body.Box.Diagonal(), scratch: scratch}
	if !f.Resolved() {
		return cover{}
	}
	for _, t := range f.Triangles {
		c.boxes = append(c.boxes, r3.EmptyBox().Add(t[0]).Add(t[1]).Add(t[2]))
	}
	if f.Trim == nil {
		return c.cover
	}
	c.limit = f.Box.Grow(f.Trim.Band)
	switch s := f.Surface.(type) {
	case *shape.Spline:
		s.Cells(s.ClampToExtension(f.Trim.PaddedRect()), func(r shape.Rect) { c.spline(s, r, 0) })
		c.pieces = slices.Clone(c.pieces)
	case shape.Analytic:
		r := f.Trim.PaddedRect()
		along := s.Ranges()[1]
		r.Lo[1], r.Hi[1] = along.Limit(r.Lo[1]), along.Limit(r.Hi[1])
		c.analytic(s, c.fit(s, r), 0)
	}
	return c.cover
}

// patch is a rectangle of an analytic face with its box, which may be empty.
type patch struct {
	rect shape.Rect
	box  r3.Box
}

func (c *coverer) fit(s shape.Analytic, r shape.Rect) patch {
	r, touches := c.face.Trim.Clip(r)
	if !touches {
		return patch{r, r3.EmptyBox()}
	}
	return patch{r, s.Box(r).Intersect(c.limit)}
}

func (c *coverer) analytic(s shape.Analytic, p patch, depth int) {
	if p.box.IsEmpty() {
		return
	}
	var best [2]patch
	lowest := math.Inf(1)
	if depth < maxDepth && p.box.Diagonal() > c.minSize {
		for k := range 2 {
			low, high := p.rect.Halves(k)
			halves := [2]patch{c.fit(s, low), c.fit(s, high)}
			sum := boxArea(halves[0].box) + boxArea(halves[1].box)
			if _, flat := s.(*shape.Plane); !flat && high.Hi[k]-low.Lo[k] > 2 && s.Ranges()[k].Closed && p.box.Diagonal() > 3*c.minSize {
				// Halving a wide arc gains nothing until the halves are halved.
				sum *= 0.6
			}
			if sum < lowest {
				best, lowest = halves, sum
			}
		}
	}
	if lowest > splitGain*boxArea(p.box) {
		c.boxes = append(c.boxes, p.box)
		return
	}
	c.analytic(s, best[0], depth+1)
	c.analytic(s, best[1], depth+1)
}

func (c *coverer) spline(s *shape.Spline, r shape.Rect, depth int) {
	r, touches := c.face.Trim.Clip(r)
	if !touches {
		return
	}
	piece, metrics := s.Piece(r, c.scratch)
	size := metrics.Box.Diagonal()
	// A small piece is seldom met, so it may bend more.
	allowed := maxBend * shape.Clamp(c.minSize/size, 1, 4)
	k := 0
	switch bend, length := metrics.Bend, metrics.Length; {
	case depth >= maxDepth && (depth >= maxCurledDepth || max(bend[0], bend[1]) <= curled):
		k = -1
	case max(bend[0], bend[1]) > allowed && size > c.minSize/20:
		if turn := metrics.Turn; min(turn[1], 2)*math.Sqrt(length[1]) > min(turn[0], 2)*math.Sqrt(length[0]) {
			k = 1
		}
	case size > 2*c.minSize && boxArea(metrics.Box) > 4*length[0]*length[1]+c.minSize*c.minSize:
		if length[1] > length[0] {
			k = 1
		}
	default:
		k = -1
	}
	if k < 0 {
		c.boxes, c.pieces = append(c.boxes, metrics.Box), append(c.pieces, piece)
		return
	}
	low, high := r.Halves(k)
	c.spline(s, low, depth+1)
	c.spline(s, high, depth+1)
}

// boxArea returns half the area of a box's sides.
func boxArea(b r3.Box) float64 {
	if b.IsEmpty() {
		return 0
	}
	d := b.Size()
	return d.X*d.Y + d.Y*d.Z + d.Z*d.X
}
