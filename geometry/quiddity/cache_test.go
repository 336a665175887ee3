package quiddity_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/quiddity"
)

func TestAMendedFileDoesNotGetItsOldRefusal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not replace a file that is open")
	}
	d, w := newDesk(t, quiddity.Options{}), fixture.NewWriter()
	// With no surface to build, it is refused only once it has all been read.
	broken := strings.NewReplacer("=PLANE(", "=PLAIN(", "=CYLINDRICAL_", "=CYCLIC_").Replace(w.Part(w.Perforated(3000)))
	path, mended := d.put("a.step", broken), d.put("b.step", block(3))
	first := make(chan error, 1)
	go func() { first <- d.Call(t.Context(), "part", params{"path": path}, nil) }()
	for len(d.cache().Loading) == 0 && len(first) == 0 {
		runtime.Gosched()
	}
	if err := os.Rename(mended, path); err != nil {
		t.Fatal(err)
	}
	if got := d.top(path); got != 3 {
		t.Errorf("the mended file is %v high, want 3", got)
	}
	if err := <-first; err != nil && !strings.Contains(err.Error(), "none of its faces") {
		t.Errorf("the first caller got %v, want the old refusal or the new part", err)
	}
}
