package par

import (
	"runtime"
	"runtime/metrics"
)

// Collect frees the garbage of one stage of reading a file of the given size,
// before the next stage adds to it. Left alone, the collector lets the heap double
// first. It does nothing for a small file, or in a heap that dwarfs the file.
func Collect(fileBytes int) {
	const least, dwarfs = 4 << 20, 20
	if fileBytes < least {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() < dwarfs*uint64(fileBytes) {
		runtime.GC()
	}
}
