package quiddity

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
)

type inlineScope struct{ agent.Scope }

func (inlineScope) Inline() bool { return true }

func TestOnlyABatchThatIsKnownToBeQuickIsCastInline(t *testing.T) {
	w := fixture.NewWriter()
	top, plate := w.Product("top"), w.Product("plate", w.Plate())
	for range 2000 { // each ray meets every copy
		w.Component(top, plate, top.Origin)
	}
	dir := t.TempDir()
	in := castParams{Rays: make([]byte, 48*inlineRays)}
	in.Path = filepath.Join(dir, "copies.step")
	for i := range 6 * inlineRays {
		putFloat64(in.Rays[8*i:], []float64{5, 5, 30, 0, 0, -1}[i%6])
	}
	h, err := New(Options{Roots: []string{dir}})
	if err = errors.Join(err, os.WriteFile(in.Path, []byte(w.Text()), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	e, err := h.cache.get(t.Context(), in.Path)
	if err != nil {
		t.Fatal(err)
	}
	e.version.settled.Store(true) // a fresh file is not trusted inline
	inline := context.WithValue(t.Context(), agent.ScopeKey{}, inlineScope{})
	if e.castsQuickly(1) {
		t.Error("the first batch is taken to be quick")
	}
	if _, err := h.cast(t.Context(), in); err != nil || e.rayTime.Load() == 0 || e.castsQuickly(inlineRays) {
		t.Errorf("a ray took %d ns: %v", e.rayTime.Load(), err)
	}
	if _, err := h.cast(inline, in); !errors.Is(err, agent.ErrHandOff) {
		t.Errorf("inline, a slow batch gives %v", err)
	}
	if e.rayTime.Store(500); !e.castsQuickly(inlineRays) || e.castsQuickly(inlineRays+1) {
		t.Error("on a usual part, the size of a batch does not decide")
	}
	in.Rays = in.Rays[:48]
	if _, err := h.cast(inline, in); err != nil {
		t.Errorf("inline, a quick batch gives %v", err)
	}
}
