//go:build unix

package quiddity_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentsurface/agentsurface/geometry/quiddity"
)

func TestAPipeIsRefusedWithoutWaiting(t *testing.T) {
	d := newDesk(t, quiddity.Options{})
	if err := unix.Mkfifo(filepath.Join(d.dir, "pipe.step"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := d.Call(t.Context(), "part", params{"path": "pipe.step"}, nil); err == nil || !strings.Contains(err.Error(), "device, pipe or socket") {
		t.Errorf("got %v", err)
	}
}
