// Package step reads ISO 10303-21 files of AP203, AP214 and AP242 into a
// [brep.Model], in millimetres.
//
// Any bytes at all give a model or an *Error, within the limits. A fault inside
// one face leaves that face unresolved; a fault in what places or scales the
// geometry refuses the file, since every number would be in doubt.
package step

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/par"
)

// Limits bound what one file may cost. Each must be positive.
type Limits struct {
	// Bytes is the size of the text once unpacked.
	Bytes int64
	// Nesting is the depth of parentheses, of geometry defined on other geometry, and of assemblies.
	Nesting int
	// Instances is the number of placed bodies and sub-assemblies.
	Instances int
}

// Error says what is wrong with a file and, where it can, at which entity and line.
type Error struct {
	Line, Entity int
	Message      string
}

// Error implements the error interface.
func (e *Error) Error() string {
	switch {
	case e.Entity != 0:
		return fmt.Sprintf("line %d, entity #%d: %s", e.Line, e.Entity, e.Message)
	case e.Line != 0:
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return e.Message
}

// attempt runs f and returns the *Error that it panics with, if any. Reading an
// entity goes many calls deep and any of them can fail, so within this package a
// failure is a panic.
func attempt(f func()) (err *Error) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if err, ok = r.(*Error); !ok {
				panic(r)
			}
		}
	}()
	f()
	return nil
}

// pass runs read, and reports whether it succeeded. A failure is noted as damage, which the read passes over.
func (f *file) pass(read func()) bool {
	fault := attempt(read)
	if fault != nil {
		f.damaged(fault.Line, fault.Entity, fault.Message)
	}
	return fault == nil
}

// reader holds what one file's bodies share while they are read.
type reader struct {
	*file
	ctx    context.Context
	model  *brep.Model
	units  map[int]*units
	bodies map[bodyKey]*brep.Body
	// items holds, for some representations, the numbers of their items.
	items map[int]map[int]int
	// Curves and surfaces are read last, in parallel.
	edges []edgeJob
	faces []faceJob
	// surfaces keeps each spline surface, which many faces may share.
	surfaces sync.Map
	// room is the memory left for splines and triangles, which can be far larger than their text.
	room atomic.Int64
	// steps is the work left for following the product structure.
	steps int
	// repeats holds the tessellations that were left out.
	repeats []repeat
	// unitless holds the placements, away from the origin, whose context names no length unit.
	unitless []string
}

// step counts one step through the product structure. A real file takes a few for
// each record, but records that share each other can ask for their number squared.
func (r *reader) step(e entity) {
	if r.steps--; r.steps < 0 || r.steps%1024 == 0 && r.ctx.Err() != nil {
		e.fail("the file's products and shapes refer to each other too many times over; export a part of it")
	}
}

// Read parses a file's bytes, which it overwrites. They may be packed with gzip or
// zip. progress, if not nil, is told the share that is done, from any goroutine.
func Read(ctx context.Context, data []byte, limits Limits, progress func(share float64)) (*brep.Model, error) {
	report := func(from, to float64) func(float64) {
		return func(share float64) {
			if progress != nil {
				progress(from + share*(to-from))
			}
		}
	}
	data, err := unpack(ctx, data, limits.Bytes)
	if err != nil {
		return nil, err
	}
	f, err := scan(ctx, data, limits, report(0, 0.3))
	if err != nil {
		return nil, err
	}
	r := &reader{file: f, ctx: ctx, model: &brep.Model{}, units: map[int]*units{}, bodies: map[bodyKey]*brep.Body{}, items: map[int]map[int]int{}}
	r.room.Store(min(4*limits.Bytes, 200*int64(len(data))+256<<20))
	r.steps = 20*len(f.records) + 4_000_000
	model := r.model
	if fault := attempt(r.assemble); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if fault != nil {
		return nil, fault
	}
	report(0.3, 0.4)(1)
	if err := par.Ranges(ctx, len(r.edges), 64, func(from, to int) {
		for i := from; i < to; i++ {
			r.edges[i].read()
		}
	}); err != nil {
		return nil, err
	}
	report(0.4, 0.5)(1)
	if err := par.Ranges(ctx, len(r.faces), 8, func(from, to int) {
		for i := from; i < to; i++ {
			r.faces[i].read(r)
		}
	}); err != nil {
		return nil, err
	}
	r.describe()
	size := len(f.text)
	if len(r.repeats) == 0 {
		// Nothing needs the text any more.
		r = &reader{model: model}
	}
	par.Collect(size)
	if err := model.Build(ctx, report(0.6, 1)); err != nil {
		return nil, err
	}
	if r.checkRepeats(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	par.Collect(size)
	return model, cmp.Or(anyResolved(model), countable(model))
}

// mostUnresolved bounds the placed faces that could not be built, since each is listed.
const mostUnresolved = 10_000_000

// countable refuses a model whose placements multiply its faces past what an answer can number or list.
func countable(m *brep.Model) error {
	if max(m.FaceCount(), m.EdgeCount()) > math.MaxInt32 {
		return &Error{Message: fmt.Sprintf("the assembly places more than %d faces or edges; export a part of it", math.MaxInt32)}
	}
	unresolved, total := make([]int, len(m.Bodies)), 0
	for i, b := range m.Bodies {
		for _, f := range b.Faces {
			if !f.Resolved() {
				unresolved[i]++
			}
		}
	}
	for _, in := range m.Instances {
		total += unresolved[in.Body.Index]
	}
	if total > mostUnresolved {
		return &Error{Message: fmt.Sprintf("%d of its placed faces could not be built; export it again. %s", total, strings.Join(m.Warnings, "; "))}
	}
	return nil
}

// anyResolved refuses a model with nothing in it to answer from.
func anyResolved(m *brep.Model) error {
	for _, b := range m.Bodies {
		for _, f := range b.Faces {
			if f.Resolved() {
				return nil
			}
		}
	}
	return &Error{Message: "none of its faces could be built; export it again. " + strings.Join(m.Warnings, "; ")}
}

// describe fills in what the header says, and the damage that the scan passed over.
func (r *reader) describe() {
	m := r.model
	m.HasPMI = len(r.tagged[tagPMI]) > 0
	for _, e := range r.header {
		// The header decides nothing, so a broken one is only left out.
		_ = attempt(func() {
			switch name, a := e.simple(); name {
			case "FILE_NAME":
				processor, system := strings.TrimSpace(a.text(4)), strings.TrimSpace(a.text(5))
				if m.Exporter = system; system == "" {
					m.Exporter = processor
				} else if processor != "" && processor != system {
					m.Exporter += " (" + processor + ")"
				}
			case "FILE_SCHEMA":
				m.Schema, _, _ = strings.Cut(a.list(0).text(0), " ")
			}
		})
	}
	var guessed []string
	for i := range r.faces {
		if r.faces[i].guessed {
			guessed = append(guessed, fmt.Sprintf("#%d", r.faces[i].face.Entity))
		}
	}
	m.Warn("%d face(s) lie on a surface of revolution that covers itself twice, so which side of their edges is meant was guessed; check the shape (%s)", guessed)
	m.Warn("%d damaged record(s) were skipped, so something may be missing or misplaced (%s)", r.damage)
}
