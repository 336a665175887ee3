package geometry_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

const plateVolume = 16000 - 250*math.Pi

var (
	origin  = r3.Vec{}
	xAxis   = r3.Vec{X: 1}
	zAxis   = r3.Vec{Z: 1}
	boreMid = r3.V(20, 20, 0)
)

func parse(t testing.TB, text string) *geometry.Part {
	t.Helper()
	part, err := geometry.Read(t.Context(), strings.NewReader(text), geometry.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return part
}

// build reads the part whose one item write returns.
func build(t testing.TB, write func(w *fixture.Writer) fixture.Ref) *geometry.Part {
	t.Helper()
	w := fixture.NewWriter()
	return parse(t, w.Part(write(w)))
}

func propertiesOf(t testing.TB, part *geometry.Part) geometry.Properties {
	t.Helper()
	p, err := part.Properties(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantClose(t testing.TB, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 2e-7*math.Abs(want)+1e-8) {
		t.Errorf("%s is %.12g, want %.12g", what, got, want)
	}
}

func wantAt(t testing.TB, what string, got, want r3.Vec) {
	t.Helper()
	if !(got.Dist(want) <= 1e-6) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantSolid checks the volume of a part that must be sound.
func wantSolid(t testing.TB, part *geometry.Part, volume float64) geometry.Properties {
	t.Helper()
	p := propertiesOf(t, part)
	wantClose(t, "the volume", p.Volume, volume)
	if len(p.Warnings) > 0 || !part.Bodies()[0].Valid {
		t.Errorf("the part is not sound: %v, %+v", p.Warnings, part.Bodies())
	}
	return p
}

func wantHits(t testing.TB, part *geometry.Part, from, along r3.Vec, distances ...float64) []geometry.Hit {
	t.Helper()
	hits, err := part.Hits(nil, geometry.Ray{Origin: from, Direction: along})
	if err != nil || len(hits) != len(distances) {
		t.Fatalf("the ray from %v along %v gives %v, %v; want hits at %v", from, along, hits, err, distances)
	}
	for i, hit := range hits {
		wantClose(t, "a hit's distance", hit.Distance, distances[i])
	}
	return hits
}

func wantWarning(t testing.TB, warnings []string, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(warnings, "\n"), words) {
		t.Errorf("the warnings are %q, want one with %q", warnings, words)
	}
}

func randomDirection(random *rand.Rand) r3.Vec {
	return r3.V(random.NormFloat64(), random.NormFloat64(), random.NormFloat64()).Unit()
}

func TestBoreOnAnySurfaceIsTheSameBore(t *testing.T) {
	side := boreMid.Add(r3.Vec{X: 5})
	axis := func(w *fixture.Writer) fixture.Ref {
		return w.Add("AXIS1_PLACEMENT('',%v,%v)", w.Point(boreMid), w.Direction(zAxis))
	}
	for name, surface := range map[string]func(w *fixture.Writer) fixture.Ref{
		"extruded spline": func(w *fixture.Writer) fixture.Ref {
			return w.Add("SURFACE_OF_LINEAR_EXTRUSION('',%v,%v)", w.SplineCircle(boreMid, 5, 5), w.Vector(zAxis))
		},
		"revolved line": func(w *fixture.Writer) fixture.Ref {
			return w.Add("SURFACE_OF_REVOLUTION('',%v,%v)", w.Line(side, side.Add(zAxis)), axis(w))
		},
		"revolved spline": func(w *fixture.Writer) fixture.Ref {
			points := []fixture.Ref{w.Point(side), w.Point(side.AddScaled(2, zAxis)), w.Point(side.AddScaled(10, zAxis))}
			return w.Add("SURFACE_OF_REVOLUTION('',%v,%v)", w.Add("BEZIER_CURVE('',2,%v,.UNSPECIFIED.,.F.,.F.)", points), axis(w))
		},
		"offset of an extrusion": func(w *fixture.Writer) fixture.Ref {
			return w.Add("OFFSET_SURFACE('',%v,2.,.F.)", w.Add("SURFACE_OF_LINEAR_EXTRUSION('',%v,%v)", w.SplineCircle(boreMid, 3, 3), w.Vector(zAxis)))
		},
		"trimmed cylinder": func(w *fixture.Writer) fixture.Ref {
			return w.Add("RECTANGULAR_TRIMMED_SURFACE('',%v,0.,6.283185307179586,0.,10.,.T.,.T.)", w.Add("CYLINDRICAL_SURFACE('',%v,5.)", w.Axes(boreMid, zAxis, xAxis)))
		},
		"composite of two halves": func(w *fixture.Writer) fixture.Ref {
			cylinder := w.Add("CYLINDRICAL_SURFACE('',%v,5.)", w.Axes(boreMid, zAxis, xAxis))
			half := func(from float64) []fixture.Ref {
				trimmed := w.Add("RECTANGULAR_TRIMMED_SURFACE('',%v,%v,%v,0.,10.,.T.,.T.)", cylinder, from, from+math.Pi)
				return []fixture.Ref{w.Add("SURFACE_PATCH(%v,.CONTINUOUS.,.CONTINUOUS.,.T.,.T.)", trimmed)}
			}
			return w.Add("RECTANGULAR_COMPOSITE_SURFACE('',%v)", [][]fixture.Ref{half(0), half(math.Pi)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			part := build(t, func(w *fixture.Writer) fixture.Ref { return w.Plate(w.Tube(surface(w), boreMid, 5, 5, 10, false)) })
			wantSolid(t, part, plateVolume)
			hit := wantHits(t, part, r3.V(20, 20, 5), r3.V(0, 1, 0), 5, 20)[0]
			wantAt(t, "the bore's normal", hit.Normal, r3.V(0, -1, 0))
			if face, _ := part.Face(hit.Face); face.Surface.Kind != geometry.Cylinder || len(part.Source().Repairs) > 0 {
				t.Errorf("the bore is %+v after %v, want a cylinder as written", face.Surface, part.Source().Repairs)
			}
		})
	}
}

func TestUnits(t *testing.T) {
	const volume = plateVolume - (math.Pi*3*(64+40+25)/3 - 75*math.Pi)
	for _, c := range []struct {
		unit    string
		degrees bool
	}{{"mm", false}, {"inch", true}, {"m", false}, {"", false}} {
		t.Run("in "+c.unit, func(t *testing.T) {
			part := build(t, func(w *fixture.Writer) fixture.Ref {
				w.Unit, w.Degrees = c.unit, c.degrees
				return w.Plate(w.Hole(boreMid, r3.V(8, 0, 10), r3.V(5, 0, 7), r3.V(5, 0, 0)))
			})
			wantHits(t, part, r3.V(26, 20, 20), zAxis.Neg(), 12, 20)
			if c.unit == "" {
				wantClose(t, "the volume", propertiesOf(t, part).Volume, volume)
				wantWarning(t, part.Warnings(), "millimetres were assumed")
			} else if wantSolid(t, part, volume); part.Source().Unit != c.unit {
				t.Errorf("the unit is %q", part.Source().Unit)
			}
		})
	}
}

func TestAssemblyInAnotherUnit(t *testing.T) {
	w := fixture.NewWriter()
	plate := w.Product("plate", w.Plate())
	w.Unit = "m"
	places := []fixture.Ref{w.Axes(origin, zAxis, xAxis), w.Axes(r3.Vec{X: 100}, zAxis, xAxis)}
	pair := w.Product("pair", places...)
	w.Component(pair, plate, places[0])
	w.Component(pair, plate, places[1])
	part := parse(t, w.Text())

	p := wantSolid(t, part, 2*plateVolume)
	wantAt(t, "the size", part.Bounds().Size(), r3.V(140, 40, 10))
	wantAt(t, "the centroid", p.Centroid, r3.V(70, 20, 5))
	one := 16000*(1600+1600)/12. - 250*math.Pi*25/2
	wantClose(t, "the inertia about Z", p.Inertia[2][2], 2*(one+plateVolume*2500))
	if in := part.Instances(); len(in) != 2 || len(part.Bodies()) != 1 || in[1].Name != "pair/plate" || in[1].FirstFace != 7 {
		t.Errorf("the instances are %+v, want two of one body", in)
	}
	if hit := wantHits(t, part, r3.V(105, 5, 20), zAxis.Neg(), 10, 20)[0]; hit.Face != 8 {
		t.Errorf("the second plate's top is face %d, want 8", hit.Face)
	}
}

func TestClosedSurfacesAreHitFromEverySide(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	directions := []r3.Vec{zAxis, zAxis.Neg(), xAxis, xAxis.Neg(), {Y: 1}}
	for range 200 {
		directions = append(directions, randomDirection(random))
	}
	for _, seam := range []bool{false, true} {
		ball := build(t, func(w *fixture.Writer) fixture.Ref { return w.Ball(10, seam) })
		wantClose(t, "the area", wantSolid(t, ball, 4000*math.Pi/3).Area, 400*math.Pi)
		wantAt(t, "the size", ball.Bounds().Size(), r3.V(20, 20, 20))
		for _, d := range directions {
			wantAt(t, "the normal", wantHits(t, ball, d.Scale(50), d.Neg(), 40, 60)[0].Normal, d)
		}
	}
	ring := build(t, func(w *fixture.Writer) fixture.Ref { return w.Ring(20, 5) })
	wantSolid(t, ring, 1000*math.Pi*math.Pi)
	wantAt(t, "the size", ring.Bounds().Size(), r3.V(50, 50, 10))
	for _, d := range directions[2:] {
		out := d.Reject(zAxis).Unit()
		wantHits(t, ring, out.Scale(50), out.Neg(), 25, 35, 65, 75)
		hit, _ := ring.FirstHit(geometry.Ray{Origin: out.Scale(20).AddScaled(9, d), Direction: d.Neg()})
		wantClose(t, "the distance to the tube", hit.Distance, 4)
	}
}

var cubeCorners = [][]int{{0, 2, 3, 1}, {4, 5, 7, 6}, {0, 1, 5, 4}, {2, 6, 7, 3}, {0, 4, 6, 2}, {1, 3, 7, 5}}

func TestFacetedCubes(t *testing.T) {
	cube := r3.Box{Max: r3.V(10, 10, 10)}
	var corners []r3.Vec
	for i := range 8 {
		corners = append(corners, cube.Corner(i))
	}
	tessellated := func(face func(w *fixture.Writer, points fixture.Ref, c []int) fixture.Ref) func(*fixture.Writer) fixture.Ref {
		return func(w *fixture.Writer) fixture.Ref {
			points := w.Add("COORDINATES_LIST('',8,%v)", corners)
			var faces []fixture.Ref
			for _, c := range cubeCorners {
				faces = append(faces, face(w, points, []int{c[0] + 1, c[1] + 1, c[2] + 1, c[3] + 1}))
			}
			return w.Add("TESSELLATED_SOLID('',%v,$)", faces)
		}
	}
	polygons := func(withPlanes bool) func(*fixture.Writer) fixture.Ref {
		return func(w *fixture.Writer) fixture.Ref {
			var faces []fixture.Ref
			for _, c := range cubeCorners {
				a, b, d := corners[c[0]], corners[c[1]], corners[c[3]]
				bound := w.Add("FACE_OUTER_BOUND('',%v,.T.)", w.Add("POLY_LOOP('',%v)", []fixture.Ref{w.Point(a), w.Point(b), w.Point(corners[c[2]]), w.Point(d)}))
				if withPlanes {
					faces = append(faces, w.Add("FACE_SURFACE('',(%v),%v,.T.)", bound, w.Plane(a, b.Sub(a).Cross(d.Sub(a)))))
				} else {
					faces = append(faces, w.Add("FACE('',(%v))", bound))
				}
			}
			return w.Add("FACETED_BREP('',%v)", w.Shell(faces...))
		}
	}
	for name, write := range map[string]func(*fixture.Writer) fixture.Ref{
		"triangles": tessellated(func(w *fixture.Writer, points fixture.Ref, c []int) fixture.Ref {
			return w.Add("TRIANGULATED_FACE('',%v,4,(),$,%v,((1,2,3),(1,3,4)))", points, c)
		}),
		"strips": tessellated(func(w *fixture.Writer, points fixture.Ref, c []int) fixture.Ref {
			return w.Add("COMPLEX_TRIANGULATED_FACE('',%v,8,(),$,(),(%v),())", points, []int{c[0], c[1], c[3], c[2]})
		}),
		"fans": tessellated(func(w *fixture.Writer, points fixture.Ref, c []int) fixture.Ref {
			return w.Add("COMPLEX_TRIANGULATED_FACE('',%v,4,(),$,%v,(),((1,2,3,4)))", points, c)
		}),
		"polygons on planes": polygons(true),
		"bare polygons":      polygons(false),
	} {
		t.Run(name, func(t *testing.T) {
			part := build(t, write)
			wantClose(t, "the volume", propertiesOf(t, part).Volume, 1000)
			wantWarning(t, part.Warnings(), "faceted")
			if body := part.Bodies()[0]; !body.Faceted || !body.Valid || body.Faces != 6 || len(part.Source().Repairs) > 0 {
				t.Errorf("the body is %+v after %v", body, part.Source().Repairs)
			}
			wantHits(t, part, r3.V(5, 5, 20), zAxis.Neg(), 10, 20)
			wantHits(t, part, r3.V(-1, -1, -1), r3.V(1, 1, 1), math.Sqrt(3), 11*math.Sqrt(3))
			if face, _ := part.Face(0); len(face.Neighbours) != 4 {
				t.Errorf("the bottom's neighbours are %v", face.Neighbours)
			}
		})
	}
}

func TestBoundsAreTightAndStockIsSmallest(t *testing.T) {
	for _, b := range []float64{10, 6} {
		bar := build(t, func(w *fixture.Writer) fixture.Ref {
			w.Place = r3.Rotation(zAxis, math.Pi/4)
			return w.SplineBar(10, b, 30)
		})
		wantSolid(t, bar, math.Pi*10*b*30)
		side := math.Sqrt(2 * (100 + b*b))
		wantAt(t, "the bar's size", bar.Bounds().Size(), r3.V(side, side, 30))
	}
	plate := build(t, func(w *fixture.Writer) fixture.Ref {
		w.Place = r3.Rotation(zAxis, math.Pi/6)
		return w.Plate()
	})
	wantAt(t, "the plate's size", plate.Bounds().Size(), r3.V(20+20*math.Sqrt(3), 20+20*math.Sqrt(3), 10))
	_, stock := plate.Stock()
	wantAt(t, "its stock", stock, r3.V(40, 40, 10))

	askew := r3.Rotation(r3.V(1, 2, 3), 1)
	frame, stock := build(t, func(w *fixture.Writer) fixture.Ref {
		w.Place = askew
		return w.Solid(w.Box(origin, r3.V(5, 30, 12))...)
	}).Stock()
	wantAt(t, "a turned box's stock", stock, r3.V(30, 12, 5))
	wantAt(t, "its centre", frame.Origin, askew.Point(r3.V(2.5, 15, 6)))
}

func TestVoidSubtractsWhateverItsFlag(t *testing.T) {
	for _, flag := range []bool{false, true} {
		part := build(t, func(w *fixture.Writer) fixture.Ref {
			outer := w.Shell(w.Box(origin, r3.V(30, 30, 30))...)
			void := w.Add("ORIENTED_CLOSED_SHELL('',*,%v,%v)", w.Shell(w.Box(r3.V(5, 10, 10), r3.V(15, 20, 20))...), flag)
			return w.Add("BREP_WITH_VOIDS('',%v,(%v))", outer, void)
		})
		wantAt(t, "the centroid", wantSolid(t, part, 26000).Centroid, r3.V(395000.0/26000, 15, 15))
		wantAt(t, "the void's normal", wantHits(t, part, r3.V(-10, 15, 15), xAxis, 10, 15, 25, 40)[1].Normal, xAxis)
		for point, want := range map[r3.Vec]geometry.Side{r3.V(10, 15, 15): geometry.Outside, r3.V(20, 15, 15): geometry.Inside, r3.V(15, 15, 15): geometry.On} {
			if _, side, _ := part.Nearest(nil, point, 1); side != want {
				t.Errorf("%v is %s, want %s", point, side, want)
			}
		}
	}
}
