package spare_test

import (
	"runtime"
	"runtime/debug"
	"testing"
	"weak"

	"github.com/agentsurface/agentsurface/internal/spare"
)

func TestAnotherGoroutineGetsTheLatestValueOnce(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var pool spare.Pool[int]
	for range 1000 {
		put, got := new(int), make(chan *int)
		pool.Put(put)
		go func() { got <- pool.Get() }()
		if <-got != put || pool.Get() != nil {
			t.Fatal("the value was lost, or given out twice")
		}
	}
}

func TestValuesOutOfUseAreDropped(t *testing.T) {
	var pool spare.Pool[[1024]byte]
	var kept []weak.Pointer[[1024]byte]
	for range 3 {
		value := new([1024]byte)
		pool.Put(value)
		kept = append(kept, weak.Make(value))
	}
	for range 3 {
		runtime.GC()
	}
	for i, value := range kept {
		if value.Value() != nil {
			t.Errorf("value %d is still held", i)
		}
	}
	runtime.KeepAlive(&pool)
}
