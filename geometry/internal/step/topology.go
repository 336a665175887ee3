package step

import (
	"fmt"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// edgeJob is an edge whose curve is yet to be read.
type edgeJob struct {
	edge     *brep.Edge
	source   entity
	geometry geometry
	// swapped and fault are the results.
	swapped bool
	fault   *Error
}

func (j *edgeJob) read() {
	j.fault = attempt(func() {
		a := j.source.need("EDGE_CURVE", 3)
		if a.omitted(0) || shrunk(a.ref(0), j.edge) {
			j.swapped = setStraight(j.edge)
			return
		}
		c := j.geometry.curve(a.ref(0))
		if spline, ok := c.Curve.(*shape.SplineCurve); ok {
			c.Curve = spline.Simplified(j.geometry.precision)
		}
		j.swapped = j.edge.SetCurve(c.Curve, a.flag(1) != c.backward)
		if box := j.edge.Box; !(box.Diagonal()+j.edge.Gap < farthest) || box.IsEmpty() {
			j.edge.Curve, j.edge.Gap = nil, 0
			j.source.fail("its curve cannot be followed between its vertices")
		}
	})
}

// shrunk reports whether an edge is a point whose curve has no size, as some
// exporters write at an apex or a pole.
func shrunk(curve entity, e *brep.Edge) bool {
	name, a := curve.simple()
	return e.Start == e.End && (name == "LINE" || name == "CIRCLE" && a.real(2) == 0)
}

// setStraight makes an edge the line between its vertices.
func setStraight(e *brep.Edge) (swapped bool) {
	dir := e.End.Point.Sub(e.Start.Point).Unit()
	if dir == (r3.Vec{}) {
		dir.X = 1
	}
	return e.SetCurve(&shape.Line{Origin: e.Start.Point, Dir: dir}, true)
}

// faceJob is a face whose surface is yet to be read.
type faceJob struct {
	face    *brep.Face
	surface entity // has no text for a polygon that names no plane
	units   *units
	// jobs holds, use by use, the index of each edge's job, or -1 for a finished edge.
	jobs []int32
	// guessed is that of the geometry that read the surface.
	guessed bool
}

func (j *faceJob) read(r *reader) {
	f, around, next := j.face, r3.EmptyBox(), 0
	for _, loop := range f.Loops {
		for i := range loop {
			if index := j.jobs[next]; index >= 0 {
				edge := &r.edges[index]
				if edge.fault != nil {
					f.Problem = edge.fault.Error()
				}
				loop[i].Forward = loop[i].Forward != edge.swapped
			}
			around, next = around.Union(loop[i].Edge.Box), next+1
		}
	}
	if j.surface.text == nil {
		f.Surface, f.Problem = polygonPlane(f.Loops)
		return
	}
	if fault := attempt(func() {
		f.FileKind = j.surface.kind()
		g := geometry{units: j.units, reader: r, loops: f.Loops}
		s := g.surface(j.surface, around)
		f.Surface, f.Reversed, j.guessed = s.Surface, f.Reversed != s.flipped, g.guessed
	}); fault != nil {
		f.Problem = fault.Error()
	}
}

// polygonPlane returns the plane about which the largest loop runs anticlockwise.
func polygonPlane(loops [][]brep.Use) (plane shape.Surface, problem string) {
	var normal, origin r3.Vec
	for _, loop := range loops {
		var sum r3.Vec
		for _, use := range loop {
			first := loop[0].From().Point
			if sum = sum.Add(use.From().Point.Sub(first).Cross(use.To().Point.Sub(first))); sum.Norm2() > normal.Norm2() {
				origin = first
			}
		}
		if sum.Norm2() > normal.Norm2() {
			normal = sum
		}
	}
	if normal == (r3.Vec{}) {
		return nil, "it has no surface, and its outline has no area"
	}
	return &shape.Plane{Frame: r3.Frame(origin, normal, r3.Vec{})}, ""
}

// builder reads the topology of one body.
type builder struct {
	*reader
	units    *units
	body     *brep.Body
	vertices map[r3.Vec]*brep.Vertex
	// edges takes an entity's number to its job.
	edges map[int]int32
	// sides holds the edges of polygons.
	sides map[[2]*brep.Vertex]*brep.Edge
	faces map[int]bool
	lists map[int][]r3.Vec
}

// bodyKey tells apart the uses of one item at different sizes.
type bodyKey struct {
	id     int
	length float64
}

// body returns the body of an item, which fill reads on the item's first use.
func (r *reader) body(item entity, u *units, fill func(*builder)) *brep.Body {
	key := bodyKey{item.id, u.length}
	if body := r.bodies[key]; body != nil {
		return body
	}
	b := &builder{reader: r, units: u, body: &brep.Body{Name: item.label(), Entity: item.id, Precision: u.precision},
		vertices: map[r3.Vec]*brep.Vertex{}, edges: map[int]int32{}, faces: map[int]bool{}}
	fill(b)
	r.noteUnit(u)
	r.bodies[key], r.model.Bodies = b.body, append(r.model.Bodies, b.body)
	return b.body
}

func (b *builder) solid(e entity) {
	b.body.Solid, b.body.Faceted = true, e.is("FACETED_BREP")
	b.shell(e.as("MANIFOLD_SOLID_BREP", 1).ref(0))
	if voids, ok := e.part("BREP_WITH_VOIDS", 2); ok {
		voids.list(0).each(func(v args) { b.shell(v.ref(0)) })
	}
}

func (b *builder) shell(e entity) {
	flipped := false
	for depth := 0; e.is("ORIENTED_CLOSED_SHELL", "ORIENTED_OPEN_SHELL"); depth++ {
		e.checkDepth(depth)
		_, a := e.simple()
		e, flipped = a.ref(2), flipped == a.flag(3)
	}
	from := len(b.body.Faces)
	e.need("CONNECTED_FACE_SET", 1, "CLOSED_SHELL", "OPEN_SHELL", "CONNECTED_FACE_SUB_SET").list(0).each(func(v args) {
		b.addFace(v, func(f *brep.Face, source entity) { b.face(f, source, flipped) })
	})
	if len(b.body.Faces) == from {
		e.fail("the shell has no faces")
	}
	b.body.Shells = append(b.body.Shells, brep.Shell{From: from, To: len(b.body.Faces)})
}

// addFace adds the face that a reference names. A fault leaves it unresolved.
func (b *builder) addFace(ref args, read func(*brep.Face, entity)) {
	if b.ctx.Err() != nil {
		ref.owner.fail("cancelled")
	}
	id, _ := digits(ref.raw[min(1, len(ref.raw)):])
	if b.faces[id] {
		b.model.Repairs = append(b.model.Repairs, fmt.Sprintf("face #%d was listed twice", id))
		return
	}
	b.faces[id] = id > 0
	b.spend(ref.owner, 500)
	f := &brep.Face{Entity: max(id, 0)}
	b.body.Faces = append(b.body.Faces, f)
	if fault := attempt(func() { read(f, ref.ref(0)) }); fault != nil {
		f.Problem, f.Loops, f.Triangles = fault.Error(), nil, nil
	}
}

func (b *builder) face(f *brep.Face, e entity, flipped bool) {
	for depth := 0; e.is("ORIENTED_FACE"); depth++ {
		e.checkDepth(depth)
		a := e.as("ORIENTED_FACE", 2)
		e, flipped = a.ref(0), flipped == a.flag(1)
	}
	job := faceJob{face: f, units: b.units}
	f.Entity, f.Reversed = e.id, flipped
	if e.is("ADVANCED_FACE", "FACE_SURFACE") {
		a := e.as("FACE_SURFACE", 2)
		job.surface, f.Reversed = a.ref(0), flipped == a.flag(1)
	} else {
		f.Reversed, f.FileKind = false, "PLANE"
	}
	e.need("FACE", 1, "ADVANCED_FACE", "FACE_SURFACE").list(0).each(func(v args) {
		bound := v.ref(0).need("FACE_BOUND", 1, "FACE_OUTER_BOUND")
		first := len(job.jobs)
		loop := b.loop(bound.ref(0), &job)
		if bound.flag(1) == flipped {
			slices.Reverse(loop)
			slices.Reverse(job.jobs[first:])
			for i := range loop {
				loop[i].Forward = !loop[i].Forward
			}
		}
		if len(loop) > 0 {
			f.Loops = append(f.Loops, loop)
		}
	})
	b.reader.faces = append(b.reader.faces, job)
}

func (b *builder) loop(e entity, job *faceJob) (uses []brep.Use) {
	if e.is("VERTEX_LOOP") {
		return nil
	}
	if polygon, ok := e.part("POLY_LOOP", 1); ok {
		var corners []*brep.Vertex
		polygon.list(0).each(func(v args) { corners = append(corners, b.vertex(b.units.point(v.ref(0)))) })
		for i, from := range corners {
			if to := corners[(i+1)%len(corners)]; to != from {
				uses, job.jobs = append(uses, b.side(from, to)), append(job.jobs, -1)
			}
		}
		b.body.Faceted = true
		b.spend(e, 300*len(uses))
		return uses
	}
	e.need("PATH", 1, "EDGE_LOOP").list(0).each(func(v args) {
		edge, forward := v.ref(0), true
		for depth := 0; ; depth++ {
			edge.checkDepth(depth)
			a, ok := edge.part("ORIENTED_EDGE", 3)
			if !ok {
				break
			}
			edge, forward = a.ref(0), forward == a.flag(1)
		}
		index := b.edge(edge)
		uses, job.jobs = append(uses, brep.Use{Edge: b.reader.edges[index].edge, Forward: forward}), append(job.jobs, index)
	})
	b.spend(e, 300*len(uses))
	return uses
}

func (b *builder) vertex(p r3.Vec) *brep.Vertex {
	v := b.vertices[p]
	if v == nil {
		v = &brep.Vertex{Point: p}
		b.vertices[p] = v
	}
	return v
}

func (b *builder) edge(e entity) (job int32) {
	job, ok := b.edges[e.id]
	if !ok {
		ends := e.need("EDGE", 1, "EDGE_CURVE")
		end := func(i int) *brep.Vertex { return b.vertex(b.units.point(ends.ref(i).need("VERTEX_POINT", 1).ref(0))) }
		edge := &brep.Edge{Entity: e.id, Start: end(0), End: end(1), Box: r3.EmptyBox()}
		job = int32(len(b.reader.edges))
		b.reader.edges = append(b.reader.edges, edgeJob{edge: edge, source: e, geometry: geometry{units: b.units, reader: b.reader}})
		b.edges[e.id], b.body.Edges = job, append(b.body.Edges, edge)
	}
	return job
}

// side returns a use of the straight edge between two corners of a polygon.
func (b *builder) side(from, to *brep.Vertex) brep.Use {
	for _, key := range [2][2]*brep.Vertex{{from, to}, {to, from}} {
		if e := b.sides[key]; e != nil {
			return brep.Use{Edge: e, Forward: e.Start == from}
		}
	}
	e := &brep.Edge{Start: from, End: to}
	setStraight(e)
	if b.sides == nil {
		b.sides = map[[2]*brep.Vertex]*brep.Edge{}
	}
	b.sides[[2]*brep.Vertex{from, to}], b.body.Edges = e, append(b.body.Edges, e)
	return brep.Use{Edge: e, Forward: true}
}

// looseSurface makes a face of a bounded surface that stands alone in a geometric set.
func (b *builder) looseSurface(f *brep.Face, e entity) {
	job := faceJob{face: f, surface: e, units: b.units}
	if a, ok := e.part("CURVE_BOUNDED_SURFACE", 1); ok {
		g := geometry{units: b.units, reader: b.reader}
		a.list(1).each(func(v args) {
			var loop []brep.Use
			for _, c := range g.segments(v.ref(0).as("COMPOSITE_CURVE", 1)) {
				edge := &brep.Edge{Start: b.vertex(shape.PointAt(c, c.Range().Lo)), End: b.vertex(shape.PointAt(c, c.Range().Hi))}
				swapped := edge.SetCurve(c.Simplified(b.units.precision), true)
				loop, job.jobs = append(loop, brep.Use{Edge: edge, Forward: !swapped}), append(job.jobs, -1)
				b.body.Edges = append(b.body.Edges, edge)
			}
			f.Loops = append(f.Loops, loop)
		})
	}
	b.reader.faces = append(b.reader.faces, job)
}
