package bench

import (
	"runtime"
	"syscall"
	"time"
)

// nap sleeps in the kernel, because Go's timers here have a step of a millisecond. It first lets the goroutines that
// were just woken run, which would otherwise wait behind this one's system call.
func nap(d time.Duration) {
	began := time.Now()
	runtime.Gosched()
	if d -= time.Since(began); d > 0 {
		span := syscall.NsecToTimespec(int64(d))
		_ = syscall.Nanosleep(&span, nil) // the caller looks at the clock
	}
}
