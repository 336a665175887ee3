package simd

import "github.com/agentsurface/agentsurface/geometry/r3"

// Slot is one of many rays that each go their own way.
type Slot struct {
	// O and D are the ray in the tree's coordinates, with O moved along it by Start. Range
	// has the least and the greatest distance from there at which a hit counts.
	O, D  r3.Vec
	Range [2]float64
	Start float64
	// T and Cell have, for each root of the latest test, its distance from O and the number of its cell.
	T, Cell [2]float64

	// The kernels' inputs.
	Ray        *Ray
	Space      *Space
	Surface    *Surface
	Triangle   *Triangle
	SlantedBox *SlantedBox
	Walk
}

// Queue is slots that wait for the same kernel. It must not be empty when one is run.
type Queue struct {
	N int
	// Slots fills 2048 bytes with N, as the kernels expect. Its last three are spare.
	Slots [255]*Slot
}

// Queues has a queue for each kind of child.
type Queues [1 << KindBits]Queue

// Advance empties q. It pops each slot's stack down to the next child within its limit, and adds the slot to that kind's queue.
func (queues *Queues) Advance(q *Queue) {
	if n := q.N; n > 0 {
		q.N = 0
		advanceSlots(q, n, queues)
	}
}

// All returns the slots.
func (q *Queue) All() []*Slot { return q.Slots[:q.N] }

// Add appends a slot.
func (q *Queue) Add(s *Slot) {
	q.Slots[q.N] = s
	q.N++
}

// padded repeats the last slot, since most kernels take four at a time.
func (q *Queue) padded() *Queue {
	last := q.Slots[q.N-1]
	q.Slots[q.N], q.Slots[q.N+1], q.Slots[q.N+2] = last, last, last
	return q
}

// Enter takes each slot's Ray into its Space. It sets O, D, Range and Start, and the
// Origin, Inverse and Limit of the walk. A ray that ends before the tree gets a negative limit.
func (q *Queue) Enter() { enterSlots(q.padded(), q.N) }

// Push stacks, for each slot, those children of the node that it popped which its ray meets.
func (q *Queue) Push() { pushSlots(q, q.N) }

// Planes sets the first T and Cell of each slot, for its Surface.
func (q *Queue) Planes() { planeSlots(q.padded(), q.N) }

// Cones sets both T and Cell of each slot, for its Surface.
func (q *Queue) Cones() { coneSlots(q.padded(), q.N) }

// Spheres is like [Queue.Cones].
func (q *Queue) Spheres() { sphereSlots(q.padded(), q.N) }

// Tori is like [Queue.Cones]. A ray whose roots it cannot tell gets [CellDoubtful] and [CellOutside].
func (q *Queue) Tori() { torusSlots(q.padded(), q.N) }

// Triangles sets the first T and Cell of each slot, for its Triangle.
func (q *Queue) Triangles() { triangleSlots(q.padded(), q.N) }

// SlantedBoxes sets the first Cell of each slot, for its SlantedBox, and both T to a place in the box near any crossing.
func (q *Queue) SlantedBoxes() { slantedBoxSlots(q.padded(), q.N) }
