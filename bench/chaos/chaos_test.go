package chaos_test

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/agentsurface/agentsurface/bench/chaos"
)

func TestMain(m *testing.M) {
	if os.Getenv(hostVariable) != "" {
		serveHost()
		return
	}
	goleak.VerifyTestMain(m)
}

func TestNothingIsLost(t *testing.T) {
	report, err := chaos.Run(t.Context(), chaos.Config{Seed: 1, Requests: 30_000, Faults: 60})
	if err != nil {
		t.Fatal(err)
	}
	report.WriteText(t.Output())
	if err := report.Err(); err != nil {
		t.Error(err)
	}
	const transports = 8
	if len(report.Requests) != transports || report.Events == 0 {
		t.Errorf("the run was incomplete: %+v", report)
	}
}
