package query_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// checkHit compares a hit of a batch with that of its ray alone. slant is the ray's length for each unit of the hit's distance.
func checkHit(t *testing.T, s *query.Scene, c *query.Cursor, ray query.Ray, got query.Hit, slant float64) {
	t.Helper()
	want, found := c.First(ray.O, ray.D, ray.Limit)
	tolerance := 1e-9 * (s.Box().Diagonal() + ray.O.Norm())
	same := found == (got.Face >= 0) && (!found || math.Abs(got.Distance*slant-want.Distance) < tolerance)
	if same && found && (got.Face != want.Face || got.Normal.Dist(want.Normal) > 1e-4) {
		// Faces in one place may come in either order.
		same = slices.ContainsFunc(c.All(ray.O, ray.D), func(h query.Hit) bool { return h.Face == got.Face && h.Normal.Dist(got.Normal) < 1e-4 })
	}
	if !same || found && math.Abs(got.Normal.Norm()-1) > 1e-9 {
		t.Errorf("%v gives %v in a batch, and %v alone", ray, got, want)
	}
}

// checkBatches casts scattered rays, fans and tiles: from outside and within, with and without a limit, and at weak spots.
func checkBatches(t *testing.T, s *query.Scene, rounds int) {
	c, random := s.Cursor(), rand.New(rand.NewPCG(3, 3))
	defer c.Release()
	box, size := s.Box(), s.Box().Diagonal()
	target := func() r3.Vec {
		if in := s.Model.Instances[random.IntN(len(s.Model.Instances))]; random.IntN(4) == 0 && in.Body.Closed {
			return in.Place.Point(weakSpot(in.Body, random))
		}
		return box.Min.Add(r3.V(box.Size().X*random.Float64(), box.Size().Y*random.Float64(), box.Size().Z*random.Float64()))
	}
	for round := range rounds {
		away, limit := size*[]float64{1, 0.05, 1, 1e4}[round%4], []float64{math.Inf(1), math.Inf(1), 1.01 * size}[round%3]
		var rays []query.Ray
		for range 200 + round {
			d := randomDirection(random)
			rays = append(rays, query.Ray{O: target().AddScaled(-away, d), D: d, Limit: limit})
		}
		sweep := r3.Frame(r3.Vec{}, randomDirection(random), r3.Vec{})
		sweep.Origin = target().AddScaled(away, sweep.Z)
		for i := range 200 {
			rays = append(rays, query.Ray{O: sweep.Origin, D: sweep.Dir(r3.V(float64(i-100)*1e-3*size/(away+size), 0, -1)).Unit(), Limit: limit})
		}
		for i, got := range c.FirstHits(slices.Clone(rays)) {
			checkHit(t, s, c, rays[i], got, 1)
		}

		camera := query.Camera{Frame: sweep, Width: 32, Height: 16, Pitch: size / 25 / (away + size), Range: round%5 == 0}
		if round%2 == 0 {
			// Rays along an axis have zeros in their directions.
			camera.Frame = r3.Identity()
			camera.Frame.Origin, camera.Parallel, camera.Pitch = target().Add(r3.V(0.0123*size, 0.0071*size, away)), true, size/41
		}
		film := s.Film(camera, limit)
		for tile := range film.Tiles() {
			left, top := film.Corner(tile)
			for i, got := range c.Tile(film, tile) {
				o, d, slant := camera.Ray(float64(left+i%query.TileSide)+0.5, float64(top+i/query.TileSide)+0.5)
				if camera.Range {
					slant = 1
				}
				checkHit(t, s, c, query.Ray{O: o, D: d, Limit: limit * slant}, got, slant)
			}
		}
	}
}

// assortedScene has every kind of leaf, in bodies that hide one another.
func assortedScene(t testing.TB) *query.Scene {
	var items []query.Item
	for i, write := range []func(w *fixture.Writer) fixture.Ref{
		func(w *fixture.Writer) fixture.Ref {
			return w.Plate(w.Hole(r3.V(20, 20, 0), r3.V(8, 0, 10), r3.V(5, 0, 7), r3.V(5, 0, 4), r3.V(0, 0, 1)))
		},
		func(w *fixture.Writer) fixture.Ref { return w.Ball(10, true) },
		func(w *fixture.Writer) fixture.Ref { return w.Ring(20, 5) },
		func(w *fixture.Writer) fixture.Ref { return w.SplineBar(10, 6, 30) },
		func(w *fixture.Writer) fixture.Ref {
			points := w.Add("COORDINATES_LIST('',4,%v)", []r3.Vec{{}, {X: 30}, {Y: 30}, {Z: 30}})
			return w.Add("TESSELLATED_SOLID('',(%v),$)", w.Add("TRIANGULATED_FACE('',%v,4,(),$,(),((1,3,2),(1,2,4),(2,3,4),(1,4,3)))", points))
		},
	} {
		w := fixture.NewWriter()
		s := sceneOf(t, fixture.Parse(t, w.Part(write(w))))
		for k := range 3 {
			pose := r3.Pose(r3.V(float64(15*i), float64(20*k), 7), [4]float64{1, float64(i), float64(k), 2})
			items = append(items, query.Item{Scene: s, Instances: s.Model.Instances, Pose: pose})
		}
	}
	s, _ := query.Compose(items)
	return s
}

func TestBatchesGiveWhatSingleRaysDo(t *testing.T) {
	checkBatches(t, assortedScene(t), 36)
	checkBatches(t, sceneOf(t, fixture.Load(t, fixture.Own("housing.step.gz"))), 24)
}

func TestBatchesOfAFlattenedAssemblyGiveWhatSingleRaysDo(t *testing.T) {
	for _, far := range []float64{0, 1e4, 1e8} { // at the last it is not flattened
		m := &brep.Model{Instances: slices.Clone(assortedScene(t).Model.Instances)}
		for i := range m.Instances {
			in := &m.Instances[i]
			if !slices.Contains(m.Bodies, in.Body) {
				in.Body.Index, m.Bodies = len(m.Bodies), append(m.Bodies, in.Body)
			}
			if in.Place.Origin.X += far; i%3 == 1 {
				in.Place.Y = in.Place.Y.Neg()
			}
		}
		checkBatches(t, sceneOf(t, m), 24)
	}
}

// checkRays wants each ray of a batch to hit at a distance.
func checkRays(t *testing.T, s *query.Scene, distance float64, ray func() query.Ray) {
	t.Helper()
	c, rays := s.Cursor(), make([]query.Ray, query.MaxBatch)
	defer c.Release()
	for i := range rays {
		rays[i] = ray()
	}
	for i, got := range c.FirstHits(slices.Clone(rays)) {
		if math.Abs(got.Distance-distance) > 1e-7*distance || math.Abs(got.Normal.Norm()-1) > 1e-9 {
			t.Fatalf("%v gives %v, want a unit normal at %v", rays[i], got, distance)
		}
	}
}

func TestBatchesMeetAnApexThatFacesShare(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 4 {
		w, apex, up := fixture.NewWriter(), r3.V(0, 0, -4), r3.V(0, 0, 1)
		w.Place = fixture.RandomMotion(random, 100)
		cone := w.Add("CONICAL_SURFACE('',%v,4.,%v)", w.Axes(r3.Vec{}, up, r3.Vec{X: 1}), w.Angle(math.Pi/4))
		var faces []fixture.Ref
		var rim []fixture.Coedge
		for _, x := range []float64{4, -4} {
			from, to := r3.Vec{X: x}, r3.Vec{X: -x}
			arc := w.Arc(r3.Vec{}, up, from, to)
			faces, rim = append(faces, w.Face(cone, true, []fixture.Coedge{arc.Reversed(), w.Segment(from, apex), w.Segment(apex, to)})), append(rim, arc)
		}
		solid, place := w.Solid(append(faces, w.Face(w.Plane(r3.Vec{}, up), true, rim))...), w.Place
		w.Place = r3.Identity()
		checkRays(t, sceneOf(t, fixture.Parse(t, w.Part(solid))), 2, func() query.Ray {
			d := up.Neg().AddScaled(0.5, randomDirection(random)).Unit()
			return query.Ray{O: place.Point(apex.AddScaled(-2, d)), D: place.Dir(d), Limit: math.Inf(1)}
		})
	}
}

func TestBatchesMeetThinAndFatRings(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for _, radii := range [][2]float64{{1e4, 0.1}, {100, 1}, {10.01, 10}, {0.02, 0.005}, {2e6, 5e5}} {
		w, major, minor := fixture.NewWriter(), radii[0], radii[1]
		checkRays(t, sceneOf(t, fixture.Parse(t, w.Part(w.Ring(major, minor)))), major, func() query.Ray {
			// A level ray has a long way through a ring. It comes from outside, or from a thin one's hole.
			sin, cos := math.Sincos(7 * random.Float64())
			out := r3.V(cos, sin, 0)
			side := out
			if major > 10*minor && random.IntN(2) == 0 {
				side = out.Neg()
			}
			normal, d := side.Add(r3.Vec{Z: 2*random.Float64() - 1}).Unit(), side.Neg().AddScaled(0.5, randomDirection(random))
			d.Z *= float64(random.IntN(2))
			return query.Ray{O: out.Scale(major).AddScaled(minor, normal).AddScaled(-major, d.Unit()), D: d.Unit(), Limit: math.Inf(1)}
		})
	}
}

func TestBatchesOnPublicParts(t *testing.T) {
	for _, path := range sampled(fixture.Shared(t, "real/*.step.gz")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			checkBatches(t, sceneOf(t, fixture.Load(t, path)), 12)
		})
	}
}
