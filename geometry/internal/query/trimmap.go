package query

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
)

// A trim map is a fine grid over a face, which says of each cell that it is wholly inside,
// wholly outside, or doubtful. Only in a doubtful cell need the boundary be looked at. The
// grid stops short of the face's rectangle, so a face that fills that needs just one cell.

// trimStates has two bits for each cell of a simd.Grid.
type trimStates []uint8

const doubtful = brep.NearOutside

func (s trimStates) at(cell int) brep.Location {
	return brep.Location(s[uint(cell)/4] >> (uint(cell) % 4 * 2) & 3)
}

// firstStates are those of the two cells around a grid.
const firstStates = uint8(brep.Outside)<<(2*simd.CellOutside) | uint8(doubtful)<<(2*simd.CellDoubtful)

// insideStates is the map of one cell, which is inside. It also serves a triangle.
var insideStates = trimStates{firstStates | uint8(brep.Inside)<<(2*simd.FirstCell)}

const (
	// mapResolution is the cells across a body. A ray then finds a doubtful one about one time in ten.
	mapResolution = 512
	// minMapSide and maxMapSide bound the cells along one side of a face.
	minMapSide, maxMapSide = 12, 256
	// maxCellsPerSegment keeps a map smaller than the boundary that it stands for.
	maxCellsPerSegment = 256
)

// zeroAngles returns the parameters at which the map's pseudo-angles are 0.
func (f *face) zeroAngles() shape.UV {
	zero := f.trim.Rect.Center()
	if f.kind != ringLeaf {
		zero[1] = 0
	}
	return zero
}

// toMap takes a rectangle of the face's parameters to the grid's.
func (f *face) toMap(r shape.Rect) shape.Rect {
	zero := f.zeroAngles()
	for k := range f.angles() {
		for _, angle := range []*float64{&r.Lo[k], &r.Hi[k]} {
			sin, cos := math.Sincos(shape.Clamp(*angle-zero[k], -math.Pi, math.Pi))
			*angle = simd.PseudoAngle(cos, sin)
		}
	}
	return r
}

// fromMap is the inverse of toMap, for a point.
func (f *face) fromMap(p shape.UV) shape.UV {
	zero := f.zeroAngles()
	for k := range f.angles() {
		x := 1 - math.Abs(p[k])
		p[k] = zero[k] + math.Atan2(math.Copysign(1-math.Abs(x), p[k]), x)
	}
	return p
}

// mapTrim builds the map of a face with the given lengths along u and v.
func (f *face) mapTrim(lengths shape.UV, bodySize float64, scratch *[]brep.Location) {
	rect, padded := f.trim.Rect, f.trim.PaddedRect()
	var inner shape.Rect
	var sides, step shape.UV
	for k := range 2 {
		inner.Lo[k], inner.Hi[k] = 2*rect.Lo[k]-padded.Lo[k], 2*rect.Hi[k]-padded.Hi[k]
		sides[k] = shape.Clamp(mapResolution*lengths[k]/bodySize, minMapSide, maxMapSide)
	}
	shrink := min(1, math.Sqrt(float64(maxCellsPerSegment*f.trim.SegmentCount())/(sides[0]*sides[1])))
	inner, padded = f.toMap(inner), f.toMap(padded)
	for k := range 2 {
		sides[k] = math.Ceil(sides[k] * shrink)
		step[k] = (rect.Hi[k] - rect.Lo[k]) / sides[k]
	}
	f.states = insideStates
	if !(inner.Lo[0] < inner.Hi[0] && inner.Lo[1] < inner.Hi[1] && step[0] > 0 && step[1] > 0) {
		// The bands cover the whole face.
		f.Grid = newGrid(shape.Rect{Lo: padded.Center(), Hi: padded.Center()}, padded, shape.UV{1, 1})
		return
	}
	f.Grid = newGrid(inner, padded, sides)
	m := mapper{face: f, columns: int(sides[0]), rows: int(sides[1])}
	*scratch = slices.Grow((*scratch)[:0], m.columns*m.rows)
	f.trim.CoverBands(step, func(r shape.Rect) { m.markDoubtful(f.toMap(r), *scratch) })
	if m.cells == nil && f.trim.Locate(f.fromMap(inner.Center())) == brep.Inside {
		f.Grid = newGrid(inner, padded, shape.UV{1, 1})
		return
	}
	m.allocate(*scratch)
	f.states = m.fill()
}

func newGrid(inner, outer shape.Rect, sides shape.UV) simd.Grid {
	g := simd.Grid{Middle: inner.Center(), Offset: [2]float64{sides[0]/2 + simd.FirstCell, sides[1] / 2}, Columns: sides[0]}
	for k := range 2 {
		// Both are a little generous, so that rounding neither leaves the grid nor the margin.
		const slack = 1e-9
		g.Inner[k] = (inner.Hi[k] - inner.Lo[k]) / 2
		g.Outer[k] = (1 + slack) * max(outer.Hi[k]-g.Middle[k], g.Middle[k]-outer.Lo[k])
		g.Scale[k] = (1 - slack) * sides[k] / (2 * g.Inner[k])
	}
	return g
}

// mapper works out the cells of one map.
type mapper struct {
	*face
	columns, rows int
	// cells is nil until one is doubtful.
	cells []brep.Location
}

func (m *mapper) allocate(scratch []brep.Location) {
	if m.cells == nil {
		m.cells = scratch[:m.columns*m.rows]
		clear(m.cells)
	}
}

func (m *mapper) markDoubtful(r shape.Rect, scratch []brep.Location) {
	g := &m.Grid
	var first, last [2]int
	for k, count := range [2]int{m.columns, m.rows} {
		lo, hi := r.Lo[k]-g.Middle[k], r.Hi[k]-g.Middle[k]
		if hi <= -g.Inner[k] || lo >= g.Inner[k] {
			return
		}
		// rounding is more, in cells, than a point's place in the grid can be out by.
		const rounding = 1e-6
		half, end := float64(count)/2, float64(count-1)
		first[k], last[k] = int(shape.Clamp(lo*g.Scale[k]+half-rounding, 0, end)), int(shape.Clamp(hi*g.Scale[k]+half+rounding, 0, end))
	}
	m.allocate(scratch)
	for row := first[1]; row <= last[1]; row++ {
		for i := row*m.columns + first[0]; i <= row*m.columns+last[0]; i++ {
			m.cells[i] = doubtful
		}
	}
}

// fill settles each run of cells between doubtful ones, and packs them all.
func (m *mapper) fill() trimStates {
	states := make(trimStates, (simd.FirstCell+len(m.cells)+3)/4)
	states[0] = firstStates
	for row := range m.rows {
		for from, end := row*m.columns, (row+1)*m.columns; from < end; from++ {
			to := from
			for to < end && m.cells[to] != doubtful {
				to++
			}
			if to > from {
				where := m.settle(from, to)
				for ; from < to; from++ {
					m.cells[from] = where
				}
			}
		}
	}
	for i, where := range m.cells {
		i += simd.FirstCell
		states[i>>2] |= uint8(where) << (i & 3 * 2)
	}
	return states
}

// settle returns the state of a run of cells: that of any settled cell below it, or else that of its first cell's middle.
func (m *mapper) settle(from, to int) brep.Location {
	for i := from - m.columns; i >= 0 && i < to-m.columns; i++ {
		if m.cells[i] != doubtful {
			return m.cells[i]
		}
	}
	g := &m.Grid
	x, y := float64(from%m.columns)+0.5-float64(m.columns)/2, float64(from/m.columns)+0.5-float64(m.rows)/2
	if where := m.trim.Locate(m.fromMap(shape.UV{g.Middle[0] + x/g.Scale[0], g.Middle[1] + y/g.Scale[1]})); !where.Near() {
		return where
	}
	return doubtful
}
