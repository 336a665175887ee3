// Package query answers rays, nearest points and inside or outside, on the exact
// surfaces of a [brep.Model].
//
// Each body has one tree of boxes, which its instances share, under a tree of
// the instances. Boxes only choose what to test: every answer comes from a
// surface in float64. Queries take no locks and, once warm, allocate nothing.
// Nothing here changes a model.
package query

import (
	"context"
	"sync"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/par"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Scene is a model made ready for queries. It is safe for concurrent use.
type Scene struct {
	Model     *brep.Model
	bodies    []body
	instances []instance
	tree      tree
	space     simd.Space
	// composed says that it came from [Compose].
	composed bool
	// flattened returns the copy that batches walk, which takes flatBytes. If that is 0 there is none.
	flattened func() *Scene
	flatBytes int
}

type instance struct {
	simd.Space
	body *body
	// moved says that Place is not the identity.
	moved     bool
	firstFace int
	// item is the index of the [Item] that it came from, in a composed scene.
	item int
}

// local returns a point in the body's coordinates.
func (in *instance) local(p r3.Vec) r3.Vec {
	if in.moved {
		return in.Place.LocalPoint(p)
	}
	return p
}

// New builds the trees of a model.
func New(ctx context.Context, m *brep.Model) (*Scene, error) {
	s := &Scene{Model: m, bodies: make([]body, len(m.Bodies))}
	if err := s.Rebuild(ctx, m.Bodies); err != nil {
		return nil, err
	}
	return s, nil
}

// Rebuild makes the trees of some bodies anew, after they were mended. The scene must not be in use.
func (s *Scene) Rebuild(ctx context.Context, bodies []*brep.Body) error {
	if err := buildBodies(ctx, bodies, func(b *brep.Body) *body { return &s.bodies[b.Index] }); err != nil {
		return err
	}
	s.instances = nil
	for i := range s.Model.Instances {
		in := &s.Model.Instances[i]
		s.place(&s.bodies[in.Body.Index], in, 0)
	}
	s.buildTop()
	s.flattened, s.flatBytes = sync.OnceValue(s.flatten), s.flatCost()
	return nil
}

// place adds an instance, unless its body has nothing to hit.
func (s *Scene) place(b *body, in *brep.Instance, item int) {
	if len(b.cells) > 0 {
		s.instances = append(s.instances, instance{
			Space: simd.NewSpace(in.Place, b.tree.box, b.tree.centre, b.touch),
			body:  b, moved: in.Place != r3.Identity(), firstFace: in.FirstFace, item: item,
		})
	}
}

// buildTop builds the tree of the instances.
func (s *Scene) buildTop() {
	boxes := make([]r3.Box, len(s.instances))
	for i := range s.instances {
		in := &s.instances[i]
		boxes[i] = in.body.tree.placedBox(&in.Place)
	}
	s.tree = newTree(boxes, func(i int) leaf { return newLeaf(instanceLeaf, i) })
	s.space = simd.NewSpace(r3.Identity(), s.tree.box, s.tree.centre, 0)
}

// buildBodies builds each body's tree in the place that slot gives.
func buildBodies(ctx context.Context, bodies []*brep.Body, slot func(*brep.Body) *body) error {
	var faces []*brep.Face
	first := make([]int, len(bodies))
	for i, b := range bodies {
		first[i], faces = len(faces), append(faces, b.Faces...)
		*slot(b) = body{Body: b, faces: make([]face, len(b.Faces))}
	}
	covers := make([]cover, len(faces))
	if err := par.Ranges(ctx, len(faces), 8, func(from, to int) {
		var scratch shape.Scratch
		var cells []brep.Location
		for i := from; i < to; i++ {
			f := &slot(faces[i].Body).faces[faces[i].Index]
			f.init(faces[i], &cells)
			covers[i] = coverFace(faces[i], &scratch)
			f.pieces = covers[i].pieces
		}
	}); err != nil {
		return err
	}
	return par.Each(ctx, len(bodies), func(i int) {
		own, b := covers[first[i]:][:len(bodies[i].Faces)], slot(bodies[i])
		b.buildTree(own)
		clear(own)
	})
}

// Box returns a box that holds the model, and may be a little larger.
func (s *Scene) Box() r3.Box { return s.tree.box }

// Bytes estimates the memory that the scene holds beside its model, with what
// the first nearest-point query and the first batch will add.
func (s *Scene) Bytes() int {
	total := s.flatBytes + 200*len(s.instances) + nodeBytes*len(s.tree.nodes)
	for i := range s.bodies {
		b := &s.bodies[i]
		total += 400 + 2*nodeBytes*len(b.tree.nodes) + 8*len(b.cells) + 400*len(b.Edges)
		for j := range b.faces {
			total += 360 + len(b.faces[j].states) + 208*len(b.faces[j].pieces)
		}
	}
	return total
}

// Cursor is the working memory of queries on one scene, for one goroutine at a time.
type Cursor struct {
	scene *Scene
	// outer walks the instances, inner one body.
	outer, inner walk
	// tested remembers, by a hash of its index, each analytic face that this ray or point has met.
	tested    [16]int32
	roots     [4]float64
	scratch   shape.Scratch
	first     crossing
	crossings []crossing
	merged    []crossing
	hits      []Hit
	nearest   nearest
	batch     *batch
	// ctx is nil, or that of [Cursor.StopWith].
	ctx     context.Context
	stopped bool
}

// cursors are shared by all scenes, since a composed one may live for one call.
var cursors = sync.Pool{New: func() any { return new(Cursor) }}

// Cursor returns working memory, which the caller releases when done.
func (s *Scene) Cursor() *Cursor {
	c := cursors.Get().(*Cursor)
	c.scene = s
	return c
}

// StopWith lets first hits be given up once ctx is done. A ray that runs along a face takes
// tens of times as long as others, which adds up where it does so in thousands of bodies.
func (c *Cursor) StopWith(ctx context.Context) { c.ctx = ctx }

// Stopped reports whether a first hit was given up, so that the latest ones are not to be used.
func (c *Cursor) Stopped() bool { return c.stopped }

// Release gives the cursor back. Slices that it returned are no longer valid.
func (c *Cursor) Release() {
	if c.batch != nil {
		c.batch.packet.scene, c.batch.packet.body = nil, nil
		batches.Put(c.batch)
	}
	clear(c.nearest.best)
	c.scene, c.batch, c.nearest.best = nil, nil, c.nearest.best[:0]
	c.ctx, c.stopped = nil, false
	cursors.Put(c)
}

// firstVisit reports whether a face has not been met since tested was cleared.
// It may forget a face, which only costs a second test.
func (c *Cursor) firstVisit(face int32) bool {
	slot := &c.tested[face&15]
	first := *slot != face+1
	*slot = face + 1
	return first
}
