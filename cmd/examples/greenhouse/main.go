// Command greenhouse is a small simulation that agents can play: plants grow by the hour, and every few nights it
// stops at a decision gate until somebody has dealt with the frost.
//
// It shows a surface in an application with a main loop. The world has no locks, because its actions run only where
// the loop drains them.
//
//	go run ./cmd/examples/greenhouse
//	agentsurface watch greenhouse
//	agentsurface call greenhouse sow crop=basil
//	agentsurface call greenhouse agent.continue
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/agentsurface/agentsurface/surface"
)

func main() {
	hour := flag.Duration("hour", 250*time.Millisecond, "how long a simulated hour takes")
	flag.Parse()
	if *hour <= 0 {
		log.Fatal("-hour must be positive")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	w := new(world)
	s, err := surface.AttachAll(ctx, w.define(), surface.MainLoop())
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Fprintln(os.Stderr, "greenhouse is at", s.HTTPURL())

	ticker := time.NewTicker(*hour)
	defer ticker.Stop()
	w.run(ctx, s, ticker.C)
}

// drainBudget is the share of each tick that agents may have.
const drainBudget = 5 * time.Millisecond

// run is the main loop.
func (w *world) run(ctx context.Context, s *surface.Surface, ticks <-chan time.Time) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		s.Drain(drainBudget)
		if w.frostIsComing() {
			if s.AwaitDecision(ctx, "Frost tonight. Turn the heater on if anything is growing, then continue.") != nil {
				return
			}
		}
		w.advance(s.Emit)
	}
}
