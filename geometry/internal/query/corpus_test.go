package query_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// reference is OCCT's answers for one public part.
type reference struct {
	Solids       int
	Tolerance    float64
	Bbox         struct{ Min, Max [3]float64 }
	Area, Volume float64
	Centroid     *[3]float64
	Doubtful     []string
	FaceList     []struct {
		Entity   int
		Area     float64
		Doubtful bool
	} `json:"face_list"`
	Rays []struct {
		Origin, Direction [3]float64
		Hits              []float64
	}
	Nearest []struct {
		Point    [3]float64
		Distance float64
	}
}

// sampled keeps one path in eight for a short run.
func sampled(paths []string) (kept []string) {
	for i, path := range paths {
		if !testing.Short() || i%8 == 0 {
			kept = append(kept, path)
		}
	}
	return kept
}

func sceneOf(t testing.TB, m *brep.Model) *query.Scene {
	t.Helper()
	scene, err := query.New(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	return scene
}

func TestPublicPartsAgreeWithOCCT(t *testing.T) {
	for _, path := range sampled(fixture.Shared(t, "real/*.expect.json")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".expect.json"), func(t *testing.T) {
			t.Parallel()
			var want reference
			if err := json.Unmarshal(fixture.Bytes(t, path), &want); err != nil {
				t.Fatal(err)
			}
			m := fixture.Load(t, strings.TrimSuffix(path, "expect.json")+"step.gz")
			correct(t, &want, filepath.Base(path), m)
			diagonal := r3.FromArray(want.Bbox.Min).Dist(r3.FromArray(want.Bbox.Max))
			checkMeasures(t, m, &want, diagonal)
			c := sceneOf(t, m).Cursor()
			for i, ray := range want.Rays {
				o, d := r3.FromArray(ray.Origin), r3.FromArray(ray.Direction).Unit()
				first, ok := c.First(o, d, math.Inf(1))
				hits := c.All(o, d)
				right := len(hits) == len(ray.Hits) && ok == (len(hits) > 0) && (!ok || math.Abs(first.Distance-hits[0].Distance) < 1e-9*diagonal)
				for k := 0; right && k < len(hits); k++ {
					right = math.Abs(hits[k].Distance-ray.Hits[k]) <= 5e-6*diagonal
				}
				if !right {
					t.Errorf("ray %d: first %v, all %v, want %v", i, first, hits, ray.Hits)
				}
			}
			for i, near := range want.Nearest {
				if got := c.Nearest(r3.FromArray(near.Point), 1)[0]; math.Abs(got.Distance-near.Distance) > 5e-6*diagonal+2*want.Tolerance {
					t.Errorf("nearest %d: %v, want %v", i, got, near.Distance)
				}
			}
		})
	}
}

// correct puts right the two references that are known to be wrong.
func correct(t *testing.T, want *reference, name string, m *brep.Model) {
	switch name {
	case "freecad-de9.expect.json":
		// OCCT's intersector misses a shallow chord of a torus. Its own classifier puts
		// both ends on that solid, and the middle inside it.
		hits := &want.Rays[96].Hits
		*hits = slices.Insert(*hits, 3, 42.845685819, 42.980547939)
	case "psstep-inductor.expect.json":
		// OCCT gives each of the two solids twice in one place: once as the assembly
		// maps it, and once more as a product of its own.
		want.Solids, want.Area, want.Volume = want.Solids/2, want.Area/2, want.Volume/2
		for i := range want.Rays {
			var once []float64
			for k := 0; k < len(want.Rays[i].Hits); k += 2 {
				once = append(once, want.Rays[i].Hits[k])
			}
			want.Rays[i].Hits = once
		}
		return
	}
	if len(m.Warnings) > 0 && !m.Bodies[0].Faceted {
		t.Errorf("a sound part has warnings: %q", m.Warnings)
	}
}

func checkMeasures(t *testing.T, m *brep.Model, want *reference, diagonal float64) {
	judged := func(key string) bool { return !strings.Contains(strings.Join(want.Doubtful, " "), key) }
	solids, areas := 0, map[int]float64{}
	for _, in := range m.Instances {
		if in.Body.Solid {
			solids++
		}
	}
	if solids != want.Solids {
		t.Errorf("%d solids, want %d", solids, want.Solids)
	}
	near, share := 1e-4*diagonal+2*want.Tolerance, 1e-4+4*want.Tolerance/diagonal
	if box := m.Bounds(); judged("bbox") && max(box.Min.Dist(r3.FromArray(want.Bbox.Min)), box.Max.Dist(r3.FromArray(want.Bbox.Max))) > near {
		t.Errorf("bounds %v, want %v", box, want.Bbox)
	}
	got, err := m.Moments(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if judged("area") && math.Abs(got.Area/want.Area-1) > share {
		t.Errorf("area %v, want %v", got.Area, want.Area)
	}
	if want.Solids > 0 && judged("volume") && math.Abs(got.Volume/want.Volume-1) > share {
		t.Errorf("volume %v, want %v", got.Volume, want.Volume)
	}
	if want.Centroid != nil && judged("centroid") && got.Centroid().Dist(r3.FromArray(*want.Centroid)) > near {
		t.Errorf("centroid %v, want %v", got.Centroid(), *want.Centroid)
	}
	for _, f := range want.FaceList {
		if _, split := areas[f.Entity]; split || f.Doubtful {
			f.Area = math.NaN()
		}
		areas[f.Entity] = f.Area
	}
	for _, b := range m.Bodies {
		for _, f := range b.Faces {
			if !f.Resolved() {
				t.Errorf("face #%d: %s", f.Entity, f.Problem)
			} else if area, ok := areas[f.Entity]; ok && math.Abs(f.Moments().Area-area) > 1e-3*area+2*want.Tolerance*diagonal {
				t.Errorf("face #%d (%T): area %v, want %v", f.Entity, f.Surface, f.Moments().Area, area)
			}
		}
	}
}
