//go:build !unix

package quiddity

import (
	"os"
	"time"
)

// stamp tells one version of a file from another without reading it.
type stamp struct{ info os.FileInfo }

func stampOf(file *os.File) (stamp, error) {
	info, err := file.Stat()
	return stamp{info}, err
}

// still reports whether path leads to this version of this file.
func (old *stamp) still(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == old.info.Size() && info.ModTime().Equal(old.info.ModTime()) && os.SameFile(info, old.info)
}

func (old *stamp) written() time.Time { return old.info.ModTime() }
