package query

import (
	"math"
	"unsafe"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// A wave casts rays that have nothing in common. One ray alone mostly waits: for memory,
// and after each wrongly guessed branch. So many are kept in flight, each with its own
// stack, in a queue for what it needs next. A kernel then does that for a whole queue.
type wave struct {
	*Cursor
	// scene is the one that is walked.
	scene  *Scene
	queues simd.Queues
	slots  [waveSize]slot
	// rays and hits are those not yet begun.
	rays   []Ray
	hits   []Hit
	lists  slotLists
	tracer tracer
}

// waveSize is the rays in flight. More would not stay in the nearest caches.
const waveSize = 96

// slot is a ray in flight.
type slot struct {
	body *body
	// first is the nearest crossing of body so far. Its place is Outside if there is none.
	first crossing
	// tested is the latest leaf that was tested without a kernel.
	tested   leaf
	instance *instance
	hit      *Hit
	// The walk of the instances goes on from these.
	outerOrigin, outerInverse [3]float32
	outerStart                float64
	simd.Slot
}

// The kernels know only a part of a slot, a face and a piece. These return the whole.

func slotOf(s *simd.Slot) *slot {
	return (*slot)(unsafe.Add(unsafe.Pointer(s), -int(unsafe.Offsetof(slot{}.Slot))))
}

func faceOf(s *simd.Surface) *face {
	return (*face)(unsafe.Add(unsafe.Pointer(s), -int(unsafe.Offsetof(face{}.Surface))))
}

func pieceOf(b *simd.SlantedBox) *shape.Piece {
	return (*shape.Piece)(unsafe.Add(unsafe.Pointer(b), -int(unsafe.Offsetof(shape.Piece{}.SlantedBox))))
}

// cast fills in the hits, which begin as misses. It shortens each ray to its hit.
func (w *wave) cast(c *Cursor, rays []Ray, hits []Hit) {
	w.Cursor, w.tracer.Cursor, w.scene, w.rays, w.hits = c, c, c.scene.forBatches(), rays, hits
	for kind := range leafKinds {
		w.queues[kind].N = 0
	}
	for i := range min(len(rays), waveSize) {
		w.queues[endLeaf].Add(&w.slots[i].Slot)
	}
	for {
		kind, q := w.fullest()
		if q.N == 0 {
			return
		}
		switch kind {
		case innerNode:
			q.Push()
		case planeLeaf:
			w.planes(q)
		case ruledLeaf:
			w.curved(q, (*simd.Queue).Cones)
		case sphereLeaf:
			w.curved(q, (*simd.Queue).Spheres)
		case ringLeaf:
			w.curved(q, (*simd.Queue).Tori)
		case triangleLeaf:
			w.triangles(q)
		case pieceLeaf:
			w.pieces(q)
		case roundLeaf:
			for _, s := range q.All() {
				w.testAlone(slotOf(s))
			}
		case exitLeaf:
			w.exit(q)
		case instanceLeaf:
			w.enter(q)
		default:
			w.begin(q)
		}
		w.queues.Advance(q)
	}
}

func (w *wave) fullest() (kind leafKind, q *simd.Queue) {
	count := 0
	for k := range leafKinds {
		if n := w.queues[k].N; n > count {
			kind, count = k, n
		}
	}
	return kind, &w.queues[kind]
}

// begin takes free slots, whose rays have ended, and gives them new ones.
func (w *wave) begin(q *simd.Queue) {
	scene, alone := w.scene, len(w.scene.instances) == 1
	if alone {
		// The only instance was never left.
		w.concludeAll(q)
	}
	q.N = min(q.N, len(w.rays))
	if q.N == 0 {
		return
	}
	in, space, nodes := &scene.instances[0], &scene.space, scene.tree.nodes
	if alone {
		space, nodes = &in.Space, in.body.tree.nodes
	}
	rays, hits := w.rays[:q.N], w.hits[:q.N]
	w.rays, w.hits = w.rays[q.N:], w.hits[q.N:]
	for i, s := range q.All() {
		s := slotOf(s)
		s.Ray, s.hit, s.Space, s.Nodes, s.instance, s.body, s.tested = &rays[i], &hits[i], space, nodes, in, in.body, noLeaf
		s.Top = 0
		s.Descend(int32(noLeaf))
	}
	q.Enter()
	q.Push()
}

// enter takes rays into the instances that they have come to.
func (w *wave) enter(q *simd.Queue) {
	for _, s := range q.All() {
		s := slotOf(s)
		in := &w.scene.instances[leaf(s.Child).index()]
		s.outerOrigin, s.outerInverse, s.outerStart = s.Origin, s.Inverse, s.Start
		s.Space, s.Nodes, s.instance, s.body, s.tested = &in.Space, in.body.tree.nodes, in, in.body, noLeaf
		s.Descend(int32(newLeaf(exitLeaf, 0)))
	}
	q.Enter()
	q.Push()
}

// exit takes rays out of their instances.
func (w *wave) exit(q *simd.Queue) {
	w.concludeAll(q)
	nodes := w.scene.tree.nodes
	for _, s := range q.All() {
		s := slotOf(s)
		s.Nodes, s.Origin, s.Inverse, s.Start = nodes, s.outerOrigin, s.outerInverse, s.outerStart
		s.Limit = walkLimit(s.Ray.Limit - s.Start)
	}
}

// concludeAll makes a hit of what each ray found in its instance, if anything.
func (w *wave) concludeAll(q *simd.Queue) {
	found := 0
	for i, s := range q.All() {
		w.lists.inside[found] = uint8(i)
		found += bit(slotOf(s).first.where != brep.Outside)
	}
	for _, i := range w.lists.inside[:found] {
		s := slotOf(q.Slots[i])
		if s.body.isPlain(&s.first, s.D) {
			s.instance.fill(s.hit, &s.first)
			s.Ray.Limit = s.hit.Distance
		} else if w.conclude(s.instance, &s.first, s.Ray, s.hit) {
			s.Ray.Limit = s.hit.Distance
		}
		s.first.where = brep.Outside
	}
}

// setSurfaces points each slot at the face of its leaf.
func setSurfaces(q *simd.Queue) {
	for _, s := range q.All() {
		s.Surface = &slotOf(s).body.faces[leaf(s.Child).index()].Surface
	}
}

// A sorter lists the slots that are inside, and those that are doubtful. Any is as likely, so it does not branch.
type sorter struct{ inside, unsure uint8 }

func (n sorter) add(lists *slotLists, i int, where brep.Location) sorter {
	lists.inside[n.inside], lists.unsure[n.unsure] = uint8(i), uint8(i)
	return sorter{n.inside + uint8(where&1), n.unsure + uint8(where>>1)}
}

// slotLists has places in a queue.
type slotLists struct{ inside, unsure [math.MaxUint8 + 1]uint8 }

func (w *wave) planes(q *simd.Queue) {
	setSurfaces(q)
	q.Planes()
	var n sorter
	for i, s := range q.All() {
		n = n.add(&w.lists, i, faceOf(s.Surface).states.at(int(s.Cell[0])))
	}
	for _, i := range w.lists.inside[:n.inside] {
		s := slotOf(q.Slots[i])
		f := faceOf(s.Surface)
		s.first.set(s.Start+s.T[0], f.Frame.Z.Scale(f.out), leaf(s.Child).index(), brep.Inside)
		s.shorten(s.T[0])
	}
	w.testUnsure(q, n)
}

func (w *wave) curved(q *simd.Queue, kernel func(*simd.Queue)) {
	setSurfaces(q)
	kernel(q)
	var n sorter
	for i, s := range q.All() {
		k, where := faceOf(s.Surface).firstRoot(s.T[0], s.T[1], s.Cell[0], s.Cell[1])
		s.T[0], n = s.T[k&1], n.add(&w.lists, i, where)
	}
	for _, i := range w.lists.inside[:n.inside] {
		s := slotOf(q.Slots[i])
		t := s.T[0]
		normal, where := faceOf(s.Surface).curvedNormal(s.O.AddScaled(t, s.D), s.D)
		s.first.set(s.Start+t, normal, leaf(s.Child).index(), where)
		s.shorten(t)
	}
	w.testUnsure(q, n)
}

// sortPlain sorts the slots after a kernel that needs no map.
func (w *wave) sortPlain(q *simd.Queue) (n sorter) {
	for i, s := range q.All() {
		n = n.add(&w.lists, i, insideStates.at(int(s.Cell[0])))
	}
	return n
}

func (w *wave) triangles(q *simd.Queue) {
	for _, s := range q.All() {
		s.Triangle = (*simd.Triangle)(slotOf(s).body.triangle(leaf(s.Child).index()))
	}
	q.Triangles()
	n := w.sortPlain(q)
	for _, i := range w.lists.inside[:n.inside] {
		s := slotOf(q.Slots[i])
		s.first.set(s.Start+s.T[0], brep.TriangleNormal((*[3]r3.Vec)(s.Triangle)), s.body.cells[leaf(s.Child).index()].face, brep.Inside)
		s.shorten(s.T[0])
	}
	w.testUnsure(q, n)
}

func (w *wave) pieces(q *simd.Queue) {
	for _, s := range q.All() {
		s.SlantedBox = &slotOf(s).body.piece(leaf(s.Child).index()).SlantedBox
	}
	q.SlantedBoxes()
	n := w.sortPlain(q)
	steep, searches := w.lists.inside[:n.inside], w.batch.searches[:n.inside]
	for k, i := range steep {
		s := q.Slots[i]
		searches[k].Start(pieceOf(s.SlantedBox), s.O, s.D, s.T[0], s.T[1])
	}
	shape.SolveAll(searches)
	for k, i := range steep {
		s := slotOf(q.Slots[i])
		if pieceOf(s.SlantedBox).HasPole() {
			w.testAlone(s)
			continue
		}
		r := w.tracerOf(s)
		if r.finish(s.body, leaf(s.Child), &searches[k]); r.found {
			s.shorten(r.to)
		}
	}
	w.testUnsure(q, n)
}

func (w *wave) testUnsure(q *simd.Queue, n sorter) {
	for _, i := range w.lists.unsure[:n.unsure] {
		w.testAlone(slotOf(q.Slots[i]))
	}
}

// testAlone tests a slot's leaf without a kernel.
func (w *wave) testAlone(s *slot) {
	if s.tested == leaf(s.Child) {
		return
	}
	s.tested = leaf(s.Child)
	r := w.tracerOf(s)
	if r.test(s.body, s.tested); r.found {
		s.shorten(r.to)
	}
}

func (w *wave) tracerOf(s *slot) *tracer {
	r := &w.tracer
	r.o, r.d, r.from, r.to, r.start, r.first, r.found = s.O, s.D, s.Range[0], s.Range[1], s.Start, &s.first, false
	return r
}

// shorten ends the ray at a crossing, which may lie just behind its origin.
func (s *slot) shorten(t float64) { s.Range[1], s.Limit = t, float32(math.Abs(t)*(1+limitSlack)) }
