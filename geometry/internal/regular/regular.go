// Package regular opens ordinary files, and refuses anything that could block or never end.
package regular

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Open opens a file for reading with open, which is os.OpenFile or that of an os.Root.
func Open(open func(string, int, fs.FileMode) (*os.File, error), path string) (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = &fs.PathError{Op: "open", Path: path, Err: errors.New("it is a folder, not a file")}
	case !info.Mode().IsRegular():
		err = &fs.PathError{Op: "open", Path: path, Err: errors.New("it is a device, pipe or socket, not a file")}
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}
