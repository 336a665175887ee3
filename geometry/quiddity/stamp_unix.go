//go:build unix

package quiddity

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// stamp tells one version of a file from another without reading it. The change
// time is part of it, since no program can set that back.
type stamp struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
}

func newStamp(s *unix.Stat_t) stamp {
	//nolint:unconvert // the device number's type differs between systems
	return stamp{uint64(s.Dev), s.Ino, s.Size, s.Mtim, s.Ctim}
}

func stampOf(file *os.File) (stamp, error) {
	var s unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &s)
	return newStamp(&s), err
}

// still reports whether path leads to this version of this file.
func (old *stamp) still(path string) bool {
	var s unix.Stat_t
	return unix.Stat(path, &s) == nil && newStamp(&s) == *old
}

func (old *stamp) written() time.Time { return time.Unix(old.changed.Unix()) }
