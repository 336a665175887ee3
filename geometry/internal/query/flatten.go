package query

import (
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Entering and leaving instances is a third of what a ray costs in a small assembly. So its batches
// walk a flattened copy: one body that has every placed face, under the face's number in the model.
// That body only finds the first crossing. The instance that owns it settles any that is not plain.

const (
	// maxFlatBytes bounds a copy, which then takes some 20 ms to build.
	maxFlatBytes = 4 << 20
	// maxFlatDistance is how far an instance may lie from the origin, in its body's sizes.
	// Rounding there is still a thousandth of the body's touch.
	maxFlatDistance = 1e3
)

// The memory of a flattened copy.
const (
	flatFaceBytes    = 480
	flatCellBytes    = 64
	flatPieceBytes   = 208
	controlPointSize = 32
	triangleBytes    = 72
)

// flatCost returns the memory of the scene's flattened copy, or 0 if it is to have none.
func (s *Scene) flatCost() (bytes int) {
	if !simd.Available || len(s.instances) < 2 || len(s.instances) < len(s.Model.Instances) {
		return 0
	}
	for i := range s.instances {
		in := &s.instances[i]
		b := in.body
		bytes += flatFaceBytes*len(b.faces) + flatCellBytes*len(b.cells)
		for j := 0; in.moved && j < len(b.faces); j++ {
			f := &b.faces[j]
			bytes += flatPieceBytes*len(f.pieces) + controlPointSize*shape.MovedPoints(f.pieces) + triangleBytes*len(f.triangles)
		}
		if bytes > maxFlatBytes || in.Place.Origin.Norm() > maxFlatDistance*b.size {
			return 0
		}
	}
	return bytes
}

// forBatches returns the scene that batches walk.
func (s *Scene) forBatches() *Scene {
	if s.flatBytes == 0 {
		return s
	}
	return s.flattened()
}

func (s *Scene) flatten() *Scene {
	faces, cells := 0, 0
	for i := range s.instances {
		faces, cells = faces+len(s.instances[i].body.faces), cells+len(s.instances[i].body.cells)
	}
	// Any crossing that leaves a face gets a second look, as in a solid.
	flat := &body{encloses: true, faces: make([]face, 0, faces), owners: make([]*instance, 0, faces), cells: make([]cell, 0, cells)}
	boxes, leaves := make([]r3.Box, 0, cells), make([]leaf, 0, cells)
	for i := range s.instances {
		in := &s.instances[i]
		firstFace, firstCell := int32(len(flat.faces)), int32(len(flat.cells))
		for j := range in.body.faces {
			flat.faces, flat.owners = append(flat.faces, in.body.faces[j]), append(flat.owners, in)
			if in.moved {
				flat.faces[len(flat.faces)-1].move(&in.Place)
			}
		}
		for _, c := range in.body.cells {
			flat.cells = append(flat.cells, cell{firstFace + c.face, c.item})
		}
		for l, box := range in.body.tree.leaves {
			first := firstCell
			if l.isAnalytic() {
				first = firstFace
			}
			boxes, leaves = append(boxes, in.Place.Box(box)), append(leaves, newLeaf(l.kind(), int(first+l.index())))
		}
		flat.touch = max(flat.touch, in.body.touch)
	}
	flat.tree = newTree(boxes, func(i int) leaf { return leaves[i] })
	return sceneOf(s.Model, flat)
}

// move puts a copy of a face at another place. Its parameters, and so its trim and its map, stay as they are.
func (f *face) move(place *r3.Transform) {
	f.Frame = place.Mul(f.Frame)
	if f.analytic != nil {
		f.analytic = shape.Moved(f.analytic, place)
		f.torus, _ = f.analytic.(*shape.Torus)
		return
	}
	f.pieces = shape.MovedPieces(f.pieces, place)
	triangles, second := make([][3]r3.Vec, len(f.triangles)), 1
	if place.Mirrors() {
		f.out, second = -f.out, 2
	}
	for i, t := range f.triangles {
		triangles[i] = [3]r3.Vec{place.Point(t[0]), place.Point(t[second]), place.Point(t[3-second])}
	}
	f.triangles = triangles
}
