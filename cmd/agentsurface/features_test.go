package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFeaturesAndDiff(t *testing.T) {
	const other = "../../geometry/internal/features/testdata/holes.step.gz"
	const toleranced = "../../geometry/testdata/bearing-plate.step"
	saved, tighter := filepath.Join(t.TempDir(), "plate.json"), filepath.Join(t.TempDir(), "tighter.step")
	text, err := os.ReadFile(toleranced)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(tighter, bytes.Replace(text, []byte("MEASURE(0.012)"), []byte("MEASURE(0.008)"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"features", other}, 0, "1 x Ø6.6 through, 20 long, counterbore Ø11 x 6.5, from +Z"},
		{[]string{"features", other, "--family", "wholes"}, 1, "holes, countersinks, "},
		{[]string{"features", platePath, "--save", saved}, 0, "Saved 1 feature(s)"},
		{[]string{"features", platePath, "--save", saved + ".step"}, 1, "ends in .json"},
		{[]string{"diff", saved, platePath}, 0, "Verdict: identical"},
		{[]string{"diff", saved, other}, 1, "Verdict: changed"},
		{[]string{"diff", toleranced, tighter}, 0, "Ø5 +0.012/0 → Ø5 +0.008/0"},
		{[]string{"diff", toleranced, tighter, "--tolerances"}, 1, "Verdict: same_shape"},
		{[]string{"diff", toleranced, toleranced, "--tolerances"}, 0, "Verdict: identical"},
		{[]string{"diff", saved, "missing.step"}, 2, "there is no file"},
		{[]string{"diff", saved}, 2, "accepts 2 arg"},
	} {
		var out bytes.Buffer
		if status := run(t.Context(), c.args, nil, &out, &out); status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%v exits %d with\n%s\nwant %d and %q", c.args, status, &out, c.status, c.want)
		}
	}
}

func TestPagesAreJoined(t *testing.T) {
	var whole map[string]any
	for _, text := range []string{
		`{"records": [1, 2], "faces": [], "total": 3, "warnings": ["w"], "next_cursor": "x"}`,
		`{"records": [3], "faces": [], "total": 3, "warnings": ["w"]}`,
	} {
		var page map[string]any
		if err := json.Unmarshal([]byte(text), &page); err != nil {
			t.Fatal(err)
		}
		whole = joinPages(whole, page)
	}
	if got, _ := json.Marshal(whole); string(got) != `{"faces":[],"records":[1,2,3],"total":3,"warnings":["w"]}` {
		t.Errorf("got %s", got)
	}
}
