package quiddity_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/quiddity"
	"github.com/agentsurface/agentsurface/geometry/r3"
	"github.com/agentsurface/agentsurface/surface"
)

// toolCall is one use of a tool. The parameter path, or else old and new, is filled in.
type toolCall struct {
	name, action string
	in           params
}

var down = []float64{0, 0, -1}

// toolCalls has every tool, for the tests and the benchmark of how cost grows.
var toolCalls = []toolCall{
	{"load", "probe", params{"point": []int{5, 5, 30}, "direction": down}},
	{"part", "part", params{}},
	{"features", "features", params{}},
	{"tolerances", "tolerances", params{}},
	{"face", "face", params{"face": 0}},
	{"probe", "probe", params{"point": []int{5, 5, 30}}},
	{"sense", "sense", params{"point": []int{5, 5, 5}}},
	{"measure", "measure", params{"a": "0", "b": "1"}},
	{"measure-feature", "measure", params{"a": "holes/0", "b": "1"}},
	{"correspond", "correspond", params{}},
	{"view", "view", params{"width": 512, "height": 384}},
	{"view-old", "view", params{"width": 512, "height": 384, "old": "old.step"}},
	{"cast", "cast", params{"rays": slices.Repeat(packFloats(5, 5, 30, 0.1, 0.1, -1), 10000)}},
	{"closest", "closest", params{"points": slices.Repeat(packFloats(5, 5, 30), 1000)}},
	{"frame", "frame", params{"camera": params{"position": []int{50, 50, 300}}, "width": 256, "height": 256}},
	{"components", "components", params{}},
	{"files", "files", params{}},
	{"clashes", "clashes", params{"clearance": 5}},
	{"check-machining", "check", params{"process": "machining"}},
	{"check-sheet", "check", params{"process": "sheet"}},
	{"check-moulding", "check", params{"process": "moulding"}},
	{"check-printing", "check", params{"process": "printing", "direction": []int{1, 0, 0}}},
	{"save_view", "save_view", params{"out": "out.png", "view": params{"path": "new.step", "width": 512, "height": 384}}},
	{"export_flat", "export_flat", params{"out": "out.dxf", "feature": "plates/0"}},
	{"export_mesh", "export_mesh", params{"out": "out.stl"}},
	// The budget of pieces is ample, so that both sizes are cut as finely.
	{"export_mjcf", "export_mjcf", params{"out": "out.xml", "max_pieces": 100000}},
	{"export_urdf", "export_urdf", params{"out": "out.urdf", "collision": "hull"}},
	{"export_gltf", "export_gltf", params{"out": "out.glb"}},
	{"hinges", "hinges", params{}},
}

// partKind is a way in which parts grow. With old set, write gives an earlier revision.
type partKind struct {
	name  string
	size  int
	write func(w *fixture.Writer, n int, old bool)
}

var partKinds = []partKind{
	{"holes", 100, func(w *fixture.Writer, n int, old bool) {
		if old {
			n--
		}
		w.Product("plate", w.Perforated(n))
	}},
	{"instances", 300, func(w *fixture.Writer, n int, old bool) {
		top, nut := w.Product("rack"), w.Product("nut", drilledBlock(w, 0, old))
		for i := range n {
			w.Component(top, nut, gridPlace(w, i, n))
		}
	}},
	{"bodies", 50, func(w *fixture.Writer, n int, old bool) {
		top := w.Product("rack")
		for i := range n {
			w.Component(top, w.Product(fmt.Sprint("block ", i), drilledBlock(w, float64(i)/1000, old && i == 0)), gridPlace(w, i, n))
		}
	}},
}

func drilledBlock(w *fixture.Writer, extra float64, wider bool) fixture.Ref {
	radius := 2.0
	if wider {
		radius = 2.25
	}
	return w.Solid(w.Box(r3.Vec{}, r3.V(16+extra, 14, 5), w.Hole(r3.V(10, 8, 0), r3.V(radius, 0, 5), r3.V(radius, 0, 0)))...)
}

func gridPlace(w *fixture.Writer, i, n int) fixture.Ref {
	columns := int(math.Ceil(math.Sqrt(float64(n))))
	return w.Axes(r3.V(20*float64(i%columns), 20*float64(i/columns), 0), r3.Vec{Z: 1}, r3.Vec{X: 1})
}

// job is one call on one part.
type job struct {
	toolCall
	t   testing.TB
	dir string
	// cpu is what a call takes, once that is measured.
	cpu time.Duration
}

func newJob(t testing.TB, kind partKind, tool toolCall, size int) *job {
	j := &job{toolCall: tool, t: t, dir: t.TempDir()}
	for name, old := range map[string]bool{"new.step": false, "old.step": true} {
		w := fixture.NewWriter()
		kind.write(w, size, old)
		if err := os.WriteFile(filepath.Join(j.dir, name), []byte(w.Text()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	j.in = maps.Clone(tool.in)
	if tool.action == "correspond" {
		j.in["old"], j.in["new"] = "old.step", "new.step"
	} else if tool.action != "save_view" {
		j.in["path"] = "new.step"
	}
	return j
}

// run gives measure a function that makes the call on a new host, and returns when the tool itself has.
func (j *job) run(measure func(call func(context.Context))) {
	host, err := quiddity.New(quiddity.Options{Roots: []string{j.dir}})
	if err != nil {
		j.t.Fatal(err)
	}
	defer host.Close()
	var measured context.Context
	// The runtime answers a cancel at once, so the tool gets it here, where its own return can be awaited.
	s, err := surface.Attach(j.t.Context(), host.Definition(), surface.NoMarkers(), surface.Intercept(
		func(ctx context.Context, call surface.Intercepted) (agent.Result, error) {
			if measured != nil {
				ctx = measured
			}
			return call.Proceed(ctx)
		}))
	if err != nil {
		j.t.Fatal(err)
	}
	defer s.Close()
	do := func(action string, in params) {
		encoded, err := codecs.Encode(agent.MessagePack, in)
		if err == nil {
			_, err = s.Do(j.t.Context(), agent.Call{Action: action, Params: encoded})
		}
		if err != nil && action == "export_flat" && agent.AsError(err).Code != agent.CodeInternal && !errors.Is(err, context.Canceled) {
			j.t.Log(err) // a block is no plate, and finding that out is the work
		} else if err != nil && !errors.Is(err, context.Canceled) {
			j.t.Error(err)
		}
	}
	for _, name := range []string{"new.step", "old.step"} {
		if j.name != "load" && (name == "new.step" || j.in["old"] != nil) {
			do("probe", params{"path": name, "point": []int{5, 5, 30}, "direction": down})
		}
	}
	measure(func(ctx context.Context) {
		measured = ctx
		do(j.action, j.in)
	})
}

// allocated returns the bytes that a function allocates.
func allocated(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func (j *job) allocated() (bytes float64) {
	j.run(func(call func(context.Context)) { bytes = allocated(func() { call(j.t.Context()) }) })
	return bytes
}

func TestEveryToolIsInTheGrowthTable(t *testing.T) {
	host, err := quiddity.New(quiddity.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, action := range host.Definition().Actions() {
		if action.Cost == nil {
			t.Errorf("%s states no cost; define it with tool or action", action.ID)
		}
		if !slices.ContainsFunc(toolCalls, func(c toolCall) bool { return c.action == action.ID }) {
			t.Errorf("%s has no row in toolCalls", action.ID)
		}
	}
}

func TestAllocationGrowsNoFasterThanThePart(t *testing.T) {
	for k, kind := range partKinds {
		for i, tool := range toolCalls {
			if testing.Short() && i%len(partKinds) != k {
				continue // each tool still meets one kind
			}
			if tool.action == "view" || tool.action == "export_mjcf" && kind.name == "holes" {
				continue // these take seconds, and BenchmarkGrowth has them
			}
			t.Run(kind.name+"/"+tool.name, func(t *testing.T) {
				small, large := newJob(t, kind, tool, kind.size/50).allocated(), newJob(t, kind, tool, kind.size/5).allocated()
				if large > 15*small+1e6 {
					t.Errorf("ten times the size allocates %.0f bytes for %.0f", large, small)
				}
			})
		}
	}
}

// rack has 10,000 placements of a plate with 20 holes.
var rack = partKind{write: func(w *fixture.Writer, _ int, _ bool) {
	child := w.Product("plate", w.Perforated(20))
	for _, pitch := range []r3.Vec{{X: 100}, {Y: 100}} {
		parent := w.Product("row")
		for i := range 100 {
			w.Component(parent, child, w.Axes(pitch.Scale(float64(i)), r3.Vec{Z: 1}, r3.Vec{X: 1}))
		}
		child = parent
	}
}}

func TestAnAssemblysFeaturesAreNotPlacedOneByOne(t *testing.T) {
	for _, tool := range []toolCall{
		{name: "face", action: "face", in: params{"face": 259999}},
		{name: "measure", action: "measure", in: params{"a": "holes/0", "b": "holes/199999"}},
		{name: "view", action: "view", in: params{"width": 128, "height": 128, "zoom": 50}},
	} {
		// A placed feature takes over a kilobyte.
		if perFeature := newJob(t, rack, tool, 0).allocated() / 200_000; perFeature > 100 {
			t.Errorf("%s allocates %.0f bytes for each placed hole", tool.name, perFeature)
		}
	}
}

func TestALaterPageOfPartRedoesNoWork(t *testing.T) {
	d, w := newDesk(t, quiddity.Options{}), fixture.NewWriter()
	rack.write(w, 0, false)
	path := d.put("rack.step", w.Text())
	d.top(path)
	loaded := d.cache().Memory
	first := allocated(func() { d.ask("part", params{"path": path}, nil) })
	later := allocated(func() { d.ask("part", params{"path": path, "cursor": "7"}, nil) })
	if kept := d.cache().Memory - loaded; later > first/5 || kept < 10_000*100 {
		t.Errorf("the first page allocates %.0f bytes and a later one %.0f, with %d counted as kept", first, later, kept)
	}
}

func TestALaterPageOfTwoSavedRevisionsRedoesNoWork(t *testing.T) {
	d := newDesk(t, quiddity.Options{})
	host, err := quiddity.New(quiddity.Options{Roots: []string{d.dir}})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	save := func(name string, holes int) {
		w := fixture.NewWriter()
		if _, err := host.SaveRevision(t.Context(), d.put("part.step", w.Part(w.Perforated(holes))), name); err != nil {
			t.Fatal(err)
		}
	}
	save("old.json", 599)
	save("new.json", 600)
	var page struct {
		Verdict string
		Cursor  string `json:"next_cursor"`
	}
	in := params{"old": "old.json", "new": "new.json"}
	first := allocated(func() { d.ask("correspond", in, &page) })
	later := allocated(func() { d.ask("correspond", params{"old": "old.json", "new": "new.json", "cursor": page.Cursor}, nil) })
	if kept := d.cache().Memory; page.Cursor == "" || page.Verdict != "changed" || later > first/10 || kept < 1e6 {
		t.Errorf("the first page, %+v, allocates %.0f bytes and a later one %.0f, with %d counted as kept", page, first, later, kept)
	}
	save("old.json", 600)
	if d.ask("correspond", in, &page); page.Verdict != "identical" {
		t.Errorf("with the old file replaced by the new, the verdict is %s", page.Verdict)
	}
}

func TestAProbeTakesNoMemoryForHitsPastItsLimit(t *testing.T) {
	const plates, hitsOfEach = 3000, 12
	d, w := newDesk(t, quiddity.Options{}), fixture.NewWriter()
	pile, plate := w.Product("pile"), w.Product("plate", w.Perforated(25))
	for i := range plates {
		w.Component(pile, plate, w.Axes(r3.Vec{X: float64(i*7%500) / 100}, r3.Vec{Z: 1}, r3.Vec{X: 1}))
	}
	path := d.put("pile.step", w.Text())
	type answer struct {
		Hits []struct {
			Face     int
			Distance float64
		}
		More int
	}
	probe := func(limit int) (a answer) {
		d.ask("probe", params{"path": path, "point": []int{-5, 10, 2}, "direction": []int{1, 0, 0}, "limit": limit}, &a)
		return a
	}
	all := probe(100000)
	if len(all.Hits) != plates*hitsOfEach || all.More != 0 {
		t.Fatalf("there are %d hits, and %d more", len(all.Hits), all.More)
	}
	for _, limit := range []int{1, 8, 1000, 1001} {
		if got := probe(limit); !slices.Equal(got.Hits, all.Hits[:limit]) || got.More != len(all.Hits)-limit {
			t.Errorf("a limit of %d gives other hits, or %d more", limit, got.More)
		}
	}
	runtime.GC()
	runtime.GC() // this empties the pools
	if bytes := allocated(func() { probe(8) }); bytes > 1.5e6 {
		t.Errorf("eight hits of %d allocate %.0f bytes", len(all.Hits), bytes)
	}
}

func TestWorkLargerThanTheBudgetIsRefused(t *testing.T) {
	d, w := newDesk(t, quiddity.Options{MemoryBudget: 5e6}), fixture.NewWriter()
	rack.write(w, 0, false)
	d.put("rack.step", w.Text())
	w = fixture.NewWriter()
	row, plate := w.Product("row"), w.Product("plate", w.Perforated(20))
	for i := range 300 {
		w.Component(row, plate, w.Axes(r3.Vec{X: 100 * float64(i)}, r3.Vec{Z: 1}, r3.Vec{X: 1}))
	}
	d.put("row.step", w.Text())
	w = fixture.NewWriter()
	d.put("ball.step", w.Part(w.Ball(100, false)))
	for _, c := range []toolCall{
		{action: "part", in: params{"path": "rack.step"}},
		{action: "view", in: params{"path": "plate.step"}},
		{action: "view", in: params{"path": "row.step", "old": "row.step", "width": 128, "height": 128}},
		{action: "frame", in: params{"path": "plate.step", "camera": params{}, "width": 1000, "height": 1000}},
		{action: "export_mesh", in: params{"path": "ball.step", "out": "a.stl", "deflection": 0.001}},
		{action: "export_mjcf", in: params{"path": "ball.step", "out": "a.xml", "deflection": 0.001}},
		{action: "export_urdf", in: params{"path": "ball.step", "out": "a.urdf", "deflection": 0.001}},
		{action: "export_gltf", in: params{"path": "ball.step", "out": "a.glb", "deflection": 0.001}},
	} {
		var err error
		bytes := allocated(func() { err = d.Call(t.Context(), c.action, c.in, nil) })
		if e := agent.AsError(err); e == nil || e.Reason != agent.ReasonTooLarge || bytes > 30e6 {
			t.Errorf("%s gives %v, after allocating %.0f bytes", c.action, err, bytes)
		}
	}
	if d.top("plate.step") != 10 {
		t.Error("the host no longer answers")
	}
}
