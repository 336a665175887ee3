package surface_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/surface"
	"github.com/agentsurface/agentsurface/surface/client"
)

func Example() {
	type Greeting struct {
		Name  string `json:"name" jsonschema:"whom to greet"`
		Times int    `json:"times" default:"1" minimum:"1" maximum:"3"`
	}
	def := surface.Define("greeter")
	surface.Action(def, "greet", "Greets somebody", func(_ context.Context, in Greeting) (string, error) {
		return fmt.Sprintf("Hello, %s (x%d)", in.Name, in.Times), nil
	}, surface.ReadOnly())

	ctx := context.Background()
	s, err := surface.Attach(ctx, def, surface.HTTP(0), surface.NoMarkers())
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	c, err := client.Dial(ctx, s.WebSocketURL())
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	fmt.Println(client.Call[string](ctx, c, "greet", map[string]any{"name": "Ada"}))
	fmt.Println(c.Call(ctx, "greet", Greeting{"Ada", 9}, nil))
	// Output:
	// Hello, Ada (x1) <nil>
	// bad_request: times must be from 1 to 3, not 9. Required: name. Example: {"name":"text","times":1}
}

func ExampleQuick() {
	var cache sync.Map
	type Key struct {
		N int `json:"n"`
	}
	def := surface.Define("squares")
	surface.Action(def, "square", "Squares a number", func(ctx context.Context, in Key) (int, error) {
		if square, ok := cache.Load(in.N); ok {
			fmt.Println("from the cache, inline:", agent.Inline(ctx))
			return square.(int), nil
		}
		if agent.Inline(ctx) {
			return 0, agent.ErrHandOff // the slow way must not hold up the connection
		}
		fmt.Println("computed on the pool")
		cache.Store(in.N, in.N*in.N)
		return in.N * in.N, nil
	}, surface.ReadOnly(), surface.Quick())

	s, err := surface.Attach(context.Background(), def)
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	for range 2 {
		if err := s.Call(context.Background(), "square", Key{12}, nil); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// computed on the pool
	// from the cache, inline: true
}
