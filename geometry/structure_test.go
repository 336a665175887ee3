package geometry_test

import (
	"testing"

	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

func TestAShellIsAVoidOnlyInsideMaterial(t *testing.T) {
	cube := func(w *fixture.Writer, corner r3.Vec, side float64) fixture.Ref {
		return w.Shell(w.Box(corner, corner.Add(r3.V(side, side, side)))...)
	}
	for name, c := range map[string]struct {
		shells func(w *fixture.Writer) []fixture.Ref
		volume float64
		solid  r3.Vec
	}{
		"a lump beside it": {func(w *fixture.Writer) []fixture.Ref {
			return []fixture.Ref{cube(w, origin, 10), cube(w, r3.Vec{X: 20}, 5)}
		}, 1125, r3.V(22, 2, 2)},
		"a lump in its bore": {func(w *fixture.Writer) []fixture.Ref {
			plate := w.Shell(w.Box(origin, r3.V(40, 40, 10), w.Hole(boreMid, r3.V(5, 0, 10), r3.V(5, 0, 0)))...)
			return []fixture.Ref{plate, cube(w, r3.V(19, 19, 4), 2)}
		}, plateVolume + 8, r3.V(20, 20, 5)},
		"an island in a void": {func(w *fixture.Writer) []fixture.Ref {
			return []fixture.Ref{cube(w, origin, 10), cube(w, r3.V(2, 2, 2), 6), cube(w, r3.V(4, 4, 4), 2)}
		}, 1000 - 216 + 8, r3.V(5, 5, 5)},
		"the void listed first": {func(w *fixture.Writer) []fixture.Ref {
			return []fixture.Ref{cube(w, r3.V(2, 2, 2), 6), cube(w, origin, 10)}
		}, 1000 - 216, r3.V(1, 1, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			part := build(t, func(w *fixture.Writer) fixture.Ref {
				shells := c.shells(w)
				return w.Add("BREP_WITH_VOIDS('',%v,%v)", shells[0], shells[1:])
			})
			wantSolid(t, part, c.volume)
			if _, side, _ := part.Nearest(nil, c.solid, 1); side != geometry.Inside || len(part.Source().Repairs) == 0 {
				t.Errorf("%v is %s, after the repairs %q", c.solid, side, part.Source().Repairs)
			}
		})
	}
}

func TestATessellationIsLeftOutOnlyIfItRepeatsABody(t *testing.T) {
	tetrahedron := func(w *fixture.Writer, corner r3.Vec, size r3.Vec) fixture.Ref {
		points := w.Add("COORDINATES_LIST('',4,%v)", []r3.Vec{corner, corner.Add(r3.Vec{X: size.X}), corner.Add(r3.Vec{Y: size.Y}), corner.Add(r3.Vec{Z: size.Z})})
		return w.Add("TESSELLATED_SOLID('',(%v),$)", w.Add("TRIANGULATED_FACE('',%v,4,(),$,(),((1,3,2),(1,2,4),(2,3,4),(1,4,3)))", points))
	}
	w := fixture.NewWriter()
	wantSolid(t, parse(t, w.Part(w.Plate(), tetrahedron(w, origin, r3.V(40, 40, 10)))), plateVolume)
	for _, corner := range []r3.Vec{{X: 50}, {X: 19, Y: 19, Z: 4}} {
		w = fixture.NewWriter()
		wantWarning(t, parse(t, w.Part(w.Plate(), tetrahedron(w, corner, r3.V(2, 2, 2)))).Warnings(), "tessellated")
	}
}

func TestAPlacementWithoutAUnitIsTold(t *testing.T) {
	w := fixture.NewWriter()
	w.Unit = "inch"
	plate := w.Product("plate", w.Plate())
	w.Unit = ""
	top := w.Product("top")
	w.Component(top, plate, top.Origin)
	wantSolid(t, parse(t, w.Text()), plateVolume)
	w.Component(top, plate, w.Axes(r3.Vec{X: 100}, zAxis, xAxis))
	wantWarning(t, parse(t, w.Text()).Warnings(), "no length unit")
}

func TestAComponentInAnotherFileIsTold(t *testing.T) {
	w := fixture.NewWriter()
	top, other := w.Product("top", w.Plate()), w.Add("PRODUCT_DEFINITION('','',%v,$)", w.Add("PRODUCT_DEFINITION_FORMATION('','',%v)", w.Add("PRODUCT('bolt','bolt','',())")))
	w.Add("NEXT_ASSEMBLY_USAGE_OCCURRENCE('','','',%v,%v,$)", top.Definition, other)
	w.Add("APPLIED_DOCUMENT_REFERENCE(%v,'',(%v))", w.Add("DOCUMENT_FILE('bolt.stp','','',$,'',$)"), other)
	wantWarning(t, parse(t, w.Text()).Warnings(), `"bolt"`)
}
