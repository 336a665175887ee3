package query_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

func randomDirection(random *rand.Rand) r3.Vec {
	return r3.V(random.NormFloat64(), random.NormFloat64(), random.NormFloat64()).Unit()
}

// weakSpot returns a vertex, a point of an edge, or a point of a cut or pole.
func weakSpot(b *brep.Body, random *rand.Rand) r3.Vec {
	f := b.Faces[random.IntN(len(b.Faces))]
	if f.Trim == nil {
		t := f.Triangles[random.IntN(len(f.Triangles))]
		return t[0].Lerp(t[1], float64(random.IntN(3))/2)
	}
	loop := f.Trim.Loops[random.IntN(len(f.Trim.Loops))]
	g := loop[random.IntN(len(loop))]
	switch {
	case g.Edge == nil:
		return shape.PointOn(f.Surface, g.At(random.Float64()))
	case random.IntN(3) == 0:
		return g.Edge.Start.Point
	}
	return shape.PointAt(g.Edge.Curve, g.T0+random.Float64()*(g.T1-g.T0))
}

// checkWatertight aims rays at a solid's weak spots. Their hits must enter and
// leave by turns, and agree with the solid's inside just before and after the spot.
// It returns how many rays failed.
func checkWatertight(t *testing.T, m *brep.Model, rays int) (failed int) {
	random := rand.New(rand.NewPCG(7, 7))
	for _, b := range m.Bodies[:min(len(m.Bodies), 6)] {
		if !b.Encloses() {
			continue
		}
		alone := &brep.Model{Bodies: m.Bodies, Instances: []brep.Instance{{Body: b, Place: r3.Identity()}}}
		c, size := sceneOf(t, alone).Cursor(), b.Box.Diagonal()
		for i := range rays / min(len(m.Bodies), 6) {
			spot, d := weakSpot(b, random), randomDirection(random)
			if other := weakSpot(b, random); i%3 == 0 && other.Dist(spot) > 0.01*size {
				d = other.Sub(spot).Unit()
			}
			if fault := rayFault(c, spot, d, size, 10*b.Gap+1e-6*size); fault != "" {
				failed++
				t.Logf("body #%d, through %v along %v: %s", b.Entity, spot, d, fault)
			}
		}
	}
	return failed
}

func rayFault(c *query.Cursor, spot, d r3.Vec, size, clear float64) string {
	o := spot.AddScaled(-2*size, d)
	first, found := c.First(o, d, math.Inf(1))
	hits := append([]query.Hit(nil), c.All(o, d)...)
	if len(hits)%2 == 1 {
		return "an odd number of hits"
	}
	if found != (len(hits) > 0) || found && math.Abs((first.Distance-hits[0].Distance)*first.Normal.Dot(d)) > clear {
		return "the first hit is not the first of all hits"
	}
	for i, hit := range hits {
		if (hit.Normal.Dot(d) < 0) != (i%2 == 0) {
			return "hits do not enter and leave by turns"
		}
	}
	for _, step := range []float64{-30, -5, 5, 30} {
		at, inside := 2*size+step*clear, false
		for _, hit := range hits {
			inside = inside != (hit.Distance < at)
		}
		if p := o.AddScaled(at, d); c.Nearest(p, 1)[0].Distance > clear && c.Inside(p) != inside {
			return "the hits disagree with the inside"
		}
	}
	return ""
}

func TestRaysThroughEdgesVerticesAndSeams(t *testing.T) {
	for name, write := range map[string]func(w *fixture.Writer) fixture.Ref{
		"plate": func(w *fixture.Writer) fixture.Ref { return w.Plate() },
		"drill point": func(w *fixture.Writer) fixture.Ref {
			return w.Plate(w.Hole(r3.V(20, 20, 0), r3.V(8, 0, 10), r3.V(5, 0, 7), r3.V(5, 0, 4), r3.V(0, 0, 1)))
		},
		"steps": func(w *fixture.Writer) fixture.Ref {
			return w.Solid(w.Prism([]r3.Vec{{}, {X: 30}, {X: 30, Y: 10}, {X: 20, Y: 10}, {X: 20, Y: 20}, {X: 10, Y: 20}, {X: 10, Y: 30}, {Y: 30}}, 10)...)
		},
		"ball":       func(w *fixture.Writer) fixture.Ref { return w.Ball(10, true) },
		"ring":       func(w *fixture.Writer) fixture.Ref { return w.Ring(20, 5) },
		"spline bar": func(w *fixture.Writer) fixture.Ref { return w.SplineBar(10, 6, 30) },
	} {
		for _, place := range []r3.Transform{r3.Identity(), r3.Pose(r3.V(300, -20, 7), [4]float64{1, 2, 3, 4})} {
			t.Run(name, func(t *testing.T) {
				w := fixture.NewWriter()
				w.Place = place
				if failed := checkWatertight(t, fixture.Parse(t, w.Part(write(w))), 1500); failed > 0 {
					t.Errorf("%d rays failed", failed)
				}
			})
		}
	}
}

func TestRaysThroughEdgesOfPublicParts(t *testing.T) {
	for _, path := range sampled(fixture.Shared(t, "real/*.step.gz")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			if failed := checkWatertight(t, fixture.Load(t, path), 240); failed > 0 {
				t.Errorf("%d rays failed", failed)
			}
		})
	}
}
