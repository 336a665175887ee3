package client

import (
	"context"
	"iter"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

// Events subscribes, and returns the events from that moment on. They come on a connection of their own, so a slow
// loop holds up no call; if it falls too far behind, it gets an agent.EventGap whose Data is an agent.Gap.
//
// The sequence can be ranged over once. It ends with an error if the connection does, and quietly when ctx does.
// The connection is closed when the loop or ctx ends.
func (c *Client) Events(ctx context.Context) (iter.Seq2[agent.Event, error], error) {
	return c.events(ctx, nil)
}

// EventsAfter is Events, starting with a replay of those after a sequence number, or a gap for any that are gone.
func (c *Client) EventsAfter(ctx context.Context, sequence int64) (iter.Seq2[agent.Event, error], error) {
	return c.events(ctx, &sequence)
}

func (c *Client) events(ctx context.Context, after *int64) (iter.Seq2[agent.Event, error], error) {
	channel, frames, err := c.link.events(ctx, after)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = channel.Close() })
	return func(yield func(agent.Event, error) bool) {
		defer channel.Close()
		defer stop()
		for err := error(nil); ctx.Err() == nil; frames, err = channel.Read(frames[:0]) {
			for _, f := range frames {
				if f.Kind == agent.FrameFault {
					err = f.Err
				} else if f.Kind == agent.FrameEvent && (ctx.Err() != nil || !yield(codecs.DecodeEvent(f.Method, f.Payload))) {
					return
				}
			}
			if err != nil {
				yield(agent.Event{}, agent.Errorf(agent.CodeUnavailable, agent.ReasonDisconnected, "the stream of events has ended: %w", err))
				return
			}
		}
	}, nil
}
