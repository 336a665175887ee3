package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/agentsurface/agentsurface/agent"
)

const platePath = "../../geometry/testdata/plate.step"

func TestPartCommands(t *testing.T) {
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"demo --duration 1ms", 0, "50.000 mm: face 4 at (85.000, 40.000, 0.000)"},
		{"part " + platePath + " --density 2700", 0, "Mass 0.041079 kg"},
		{"probe " + platePath + " --point 5,5,30 --direction 0,0,-2", 0, "20.000 mm: face 2 at (5.000, 5.000, 10.000)"},
		{"probe " + platePath + " --point [20,20,5]", 0, "is outside the part"},
		{"probe " + platePath, 2, "--point 0,0,50"},
		{"probe " + platePath + " --point 1,2", 2, "give three numbers"},
		{"probe " + platePath + " --point 1,2,NaN", 2, "give three numbers"},
		{"probe " + platePath + " --point 1,2,3 --direction 0,0,0", 1, "points nowhere"},
		{"part missing.step", 1, "unreadable: there is no file"},
		{"part main.go", 1, "broken_step: "},
		{"part " + platePath + " --max-nesting 1", 1, "broken_step: "},
		{"serve --root missing", 1, "a root must be a folder that exists"},
	} {
		t.Run(c.line, func(t *testing.T) {
			var out bytes.Buffer
			if status := run(t.Context(), strings.Fields(c.line), nil, &out, &out); status != c.status || !strings.Contains(out.String(), c.want) {
				t.Errorf("it exits %d with\n%s\nwant %d and %q", status, &out, c.status, c.want)
			}
		})
	}
}

func TestPartAsJSON(t *testing.T) {
	var out bytes.Buffer
	var got struct{ Faces, Solids int }
	status := run(t.Context(), []string{"part", platePath, "--json"}, nil, &out, &out)
	if err := json.Unmarshal(out.Bytes(), &got); status != 0 || err != nil || got.Faces != 7 || got.Solids != 1 {
		t.Errorf("it exits %d with %s", status, &out)
	}
}

func TestLoadBarDrawsAndClears(t *testing.T) {
	var out bytes.Buffer
	bar := &loadBar{out: &out}
	bar.Progress(agent.Progress{Done: 50, Total: 100, Message: "reading a.step"})
	bar.clear()
	line := "[###############               ]  50% reading a.step"
	if want := "\r" + line + "\r" + strings.Repeat(" ", len(line)) + "\r"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
