package mesh_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/internal/mesh"
	"github.com/agentsurface/agentsurface/geometry/internal/query"
)

// check meshes a model, and holds it against the exact one. It returns the counts of exact solids and of closed meshes of them.
func check(t *testing.T, m *brep.Model, deflection float64) (solids, closed int) {
	t.Helper()
	bodies, err := mesh.Bodies(t.Context(), m, deflection)
	if err != nil {
		t.Fatal(err)
	}
	gap := 0.0
	for i, b := range m.Bodies {
		gap = max(gap, b.Gap)
		if len(bodies[i].Problems) > 0 {
			t.Errorf("body #%d: %v", b.Entity, bodies[i].Problems)
		}
		if !b.Solid || b.Faceted {
			continue
		}
		if solids++; !bodies[i].Closed {
			t.Logf("body #%d is open along %d sides", b.Entity, len(mesh.Rim(bodies[i].Triangles)))
			continue
		}
		closed++
		volume, origin := 0.0, b.Box.Center()
		for _, c := range bodies[i].Triangles {
			p := bodies[i].Points
			volume += p[c[0]].Sub(origin).Dot(p[c[1]].Sub(origin).Cross(p[c[2]].Sub(origin))) / 6
		}
		if want := b.Moments(); math.Abs(volume-want.Volume) > deflection*want.Area {
			t.Errorf("body #%d: volume %v, want %v", b.Entity, volume, want.Volume)
		}
	}
	placed := mesh.Place(m, bodies, deflection)
	if placed.Deviation > deflection+2*gap {
		t.Errorf("deviation %v of %v: %v", placed.Deviation, deflection, placed.Warnings)
	}
	scene, err := query.New(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	cursor, draw, worst, face := scene.Cursor(), rand.New(rand.NewPCG(1, 2)), 0.0, int32(0)
	for range 1000 {
		i := draw.IntN(len(placed.Triangles))
		c := placed.Corners(i)
		if d := cursor.Nearest(c[0].Lerp(c[1].Lerp(c[2], draw.Float64()), math.Sqrt(draw.Float64())), 1)[0].Distance; d > worst {
			worst, face = d, placed.Faces[i]
		}
	}
	if worst > deflection+2*gap {
		t.Errorf("a point of face %d is %v from the part, with a deflection of %v", face, worst, deflection)
	}
	t.Logf("%d triangles, deviation %.3g stated and %.3g found, gap %.2g", len(placed.Triangles), placed.Deviation, worst, gap)
	return solids, closed
}

func TestPublicPartsMeshClosed(t *testing.T) {
	solids, closed := 0, 0
	for _, path := range fixture.Shared(t, "real/*.step.gz") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, c := check(t, fixture.Load(t, path), 0.05)
			solids, closed = solids+s, closed+c
		})
	}
	if t.Logf("%d of %d exact solids are closed", closed, solids); 100*closed < 95*solids {
		t.Error("want 95%")
	}
}
