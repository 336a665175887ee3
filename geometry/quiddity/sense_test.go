package quiddity_test

import (
	"bytes"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/quiddity"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

type sensed struct {
	Hits     int
	Coverage float64
	Depth    struct{ Nearest, Furthest float64 }
	Families map[string]int
	Eye, Up  [3]float64
	Image    *agent.Image
}

// slopes calls visit with the tangent of each pixel's angle from the axis of an n by n sensor.
func slopes(n int, visit func(slope float64)) {
	k := 2 * math.Tan(33*math.Pi/180) / float64(n)
	for i := range n * n {
		visit(k * math.Hypot(float64(i%n)+0.5-float64(n)/2, float64(i/n)+0.5-float64(n)/2))
	}
}

func TestSenseGivesClosedFormDepths(t *testing.T) {
	d, w := newDesk(t, quiddity.Options{}), fixture.NewWriter()
	d.put("ball.step", w.Part(w.Ball(10, false)))
	for name, c := range map[string]struct {
		in params
		// depth is along a ray of some slope, or NaN for a miss.
		depth  func(slope float64) (float64, string)
		pixels int
	}{
		"a plane, with the defaults": {params{"path": "plate.step", "point": []int{8, 8, 30}}, func(s float64) (float64, string) { return 5 * math.Hypot(1, s), "unlabelled" }, 64},
		"a sphere": {params{"path": "ball.step", "point": []int{30, 40, -10}, "distance": 15, "resolution": 33}, func(s float64) (float64, string) {
			along := 25 / math.Hypot(1, s)
			return along - math.Sqrt(along*along-25*25+10*10), "unlabelled"
		}, 33},
		"down a bore": {params{"path": "plate.step", "point": []int{20, 20, 10}, "normal": []int{0, 0, 7}, "distance": 10, "resolution": 40}, func(s float64) (float64, string) {
			if 10*s > 5 {
				return 10 * math.Hypot(1, s), "unlabelled"
			} else if 20*s < 5 {
				return math.NaN(), ""
			}
			return 5 / s * math.Hypot(1, s), "holes"
		}, 40},
	} {
		var got sensed
		d.ask("sense", c.in, &got)
		hits, families, nearest, furthest := 0, map[string]int{}, math.Inf(1), 0.0
		slopes(c.pixels, func(s float64) {
			if depth, family := c.depth(s); !math.IsNaN(depth) {
				hits, families[family], nearest, furthest = hits+1, families[family]+1, min(nearest, depth), max(furthest, depth)
			}
		})
		if got.Hits != hits || got.Coverage != float64(hits)/float64(c.pixels*c.pixels) || got.Families["holes"] != families["holes"] ||
			got.Families["unlabelled"] != families["unlabelled"] || math.Abs(got.Depth.Nearest-nearest)+math.Abs(got.Depth.Furthest-furthest) > 1e-9 || got.Image != nil {
			t.Errorf("%s: got %+v, want %d hits on %v from %v to %v", name, got, hits, families, nearest, furthest)
		}
	}
	if _, answer := d.both("sense", params{"path": "plate.step", "point": []int{0, 0, 99}, "normal": []int{0, 0, -1}}); !bytes.Contains(answer, []byte(`"depth":{"nearest":"none","furthest":"none"}`)) {
		t.Errorf("looking away gives %s", answer)
	}
}

func TestSensePictureHasTheStatedAxes(t *testing.T) {
	// Looking down, up is +Y and right is +X, so the plate's corner at the origin fills the top right.
	var got sensed
	newDesk(t, quiddity.Options{}).ask("sense", params{"path": "plate.step", "point": []float64{0.001, 0.001, 10}, "normal": []int{0, 0, 1}, "image": true}, &got)
	picture, err := png.Decode(bytes.NewReader(got.Image.Data))
	if err != nil || got.Up != [3]float64{0, 1, 0} || got.Eye[2] != 15 || got.Coverage != 0.25 {
		t.Fatalf("got %+v: %v", got, err)
	}
	for i := range 4 {
		if r, _, b, _ := picture.At(64+128*(i%2), 64+128*(i/2)).RGBA(); (r == b) != (i == 1) {
			t.Errorf("quarter %d is wrong", i)
		}
	}
}

func TestFrameDepths(t *testing.T) {
	d := newDesk(t, quiddity.Options{})
	const width, height, k = 48, 32, 0.008
	turn := [4]float64{1, 2, -1, 3}
	place := r3.Pose(r3.V(7, 8, -9), turn)
	above, fovy := params{"position": []float64{10.1, 14, 110}}, 2*math.Atan(k*height/2)*180/math.Pi
	for name, c := range map[string]struct {
		in     params
		normal r3.Vec
	}{
		"axial":    {params{"camera": above, "fovy": fovy}, r3.Vec{Z: 1}},
		"range":    {params{"camera": above, "fovy": fovy, "depth": "range"}, r3.Vec{Z: 1}},
		"parallel": {params{"camera": above, "fovy": 100 * k * height, "projection": "parallel", "max_distance": 100.001}, r3.Vec{Z: 1}},
		"posed": {params{"camera": params{"position": place.Point(r3.V(10.1, 14, 110)).Array(), "quaternion": turn}, "fovy": fovy, "max_distance": 100.001,
			"pose": params{"position": place.Origin.Array(), "quaternion": turn}}, place.Z},
	} {
		var got struct {
			Depths, Faces, Normals []byte
			Miss                   float64
		}
		c.in["path"], c.in["width"], c.in["height"] = "plate.step", width, height
		d.ask("frame", c.in, &got)
		depths, faces, normals := unpackAll[float64](got.Depths), unpackAll[int32](got.Faces), unpackAll[float32](got.Normals)
		for i := range width * height {
			x, y := 100*k*(float64(i%width)+0.5-width/2), 100*k*(height/2-float64(i/width)-0.5)
			depth, face, normal := 100.0, 2.0, c.normal
			if fromAxis := math.Hypot(x-9.9, y-6); x < -10.1 || fromAxis < 3 {
				depth, face, normal = got.Miss, -1, r3.Vec{}
			} else if fromAxis < 5.001 {
				continue // a pinhole sees the bore's wall
			} else if name == "range" {
				depth = r3.V(x, y, 100).Norm()
			}
			if math.Abs(depths[i]-depth) > 1e-5 || faces[i] != face || r3.FromArray([3]float64(normals[3*i:])).Dist(normal) > 2e-5 || got.Miss != -1 {
				t.Fatalf("%s: pixel %d is %v deep on face %v, want %v on %v", name, i, depths[i], faces[i], depth, face)
			}
		}
	}
}

func TestViewGivesAPictureAndItsLabels(t *testing.T) {
	d := newDesk(t, quiddity.Options{})
	var got struct {
		Image  agent.Image
		Labels []struct{ Label, Detail string }
		Hidden []string
	}
	d.ask("view", params{"path": "plate.step", "width": 200, "height": 150}, &got)
	size, err := png.DecodeConfig(bytes.NewReader(got.Image.Data))
	if err != nil || size.Width != 200 || got.Image.MediaType != "image/png" || len(got.Labels) != 1 || got.Labels[0].Label != "holes/0" {
		t.Errorf("got %v, %v: %v", size, got.Labels, err)
	}
	if prose, _ := d.both("view", params{"path": "plate.step", "from": "front", "width": 200, "height": 150}); !strings.Contains(prose, "Not visible from here: holes/0") {
		t.Error(prose)
	}
}

func TestSimulationToolsRefuseBadInputAndLoseNothing(t *testing.T) {
	d, down := newDesk(t, quiddity.Options{}), []int{0, 0, 1}
	kept, outside := d.put("kept.xml", "kept"), filepath.Join(t.TempDir(), "out.xml")
	d.put("misnamed.xml", block(1))
	d.put("faceless.step", strings.ReplaceAll(block(1), "PLANE(", "HYPERPLANE("))
	for _, c := range []struct {
		action string
		in     params
		want   string
	}{
		{"export_mjcf", params{"out": "plate.step"}, "does not end in .xml or .mjcf"},
		{"export_mjcf", params{"path": "misnamed.xml", "out": "./misnamed.xml"}, "is the part itself"},
		{"export_mjcf", params{"out": "no/such.xml"}, "unwritable: the folder"},
		{"export_mjcf", params{"out": outside}, "outside the folders"},
		{"export_mjcf", params{"out": kept, "deflection": 0}, "bad_request: the deflection"},
		{"export_mjcf", params{"out": kept, "deflection": -1}, "bad_request: the deflection"},
		{"export_mjcf", params{"out": kept, "deflection": 1e-14}, "use a larger deflection"},
		{"export_mjcf", params{"out": kept, "density": 0}, "bad_request: the density"},
		{"export_mjcf", params{"out": kept, "density": -1}, "bad_request: the density"},
		{"export_mjcf", params{"out": kept, "prefix": "a\nb"}, "printable"},
		{"export_mjcf", params{"out": kept, "path": "faceless.step"}, "could"},
		{"export_mesh", params{"out": kept}, "does not end in .stl or .obj"},
		{"sense", params{"point": down, "distance": 0}, "bad_request: the distance"},
		{"sense", params{"point": down, "distance": 1e300}, "bad_request: "},
		{"sense", params{"point": down, "normal": []int{0, 0, 0}}, "bad_request: there is no direction"},
		{"sense", params{"point": down, "resolution": 1025}, "resolution"},
		{"frame", params{"camera": params{}, "fovy": 180}, "between 0 and 180"},
		{"frame", params{"camera": params{"quaternion": []int{0, 0, 0, 0}}}, "no rotation"},
		{"frame", params{"camera": params{}, "width": 8000, "height": 8000}, "smaller frame"},
		{"frame", params{"camera": params{}, "max_distance": 0}, "greatest depth"},
		{"view", params{"faces": []int{7}}, "faces are 0 to 6"},
		{"view", params{"features": []string{"holes/1"}}, "no feature"},
		{"view", params{"from": "top", "direction": down}, "only one"},
		{"view", params{"from": "top", "up": down}, "up lies along"},
		{"view", params{"direction": []int{0, 0, 0}}, "points nowhere"},
		{"view", params{"section": params{"normal": []int{0, 0, 0}}}, "points nowhere"},
		{"view", params{"old": outside}, "outside the folders"},
	} {
		if c.in["path"] == nil {
			c.in["path"] = "plate.step"
		}
		if err := d.Call(t.Context(), c.action, c.in, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %v gives %v, want %q", c.action, c.in, err, c.want)
		}
	}
	if text, _ := os.ReadFile(kept); string(text) != "kept" || d.top("plate.step") != 10 || d.top("misnamed.xml") != 1 {
		t.Errorf("a refusal changed a file")
	}
	prose, answer := d.both("export_mjcf", params{"path": "plate.step", "out": "kept.xml"})
	text, _ := os.ReadFile(kept)
	if files, _ := os.ReadDir(d.dir); len(files) != 4 || !bytes.HasSuffix(text, []byte("</mujoco>\n")) || !bytes.HasPrefix(answer, []byte(`{"out":"kept.xml","faces":7,`)) ||
		!strings.Contains(prose, "24 collision pieces") {
		t.Errorf("the folder holds %v after %s", files, answer)
	}
}
