package quiddity

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry/internal/regular"
)

// files is the host's only way to the disk. With roots, every access goes through
// an os.Root, so that neither ".." nor a symbolic link leads out of one.
type files struct {
	roots []root
	// A relative path starts from base or, where that leads outside the roots, from any fallback.
	base, fallback string
}

type root struct {
	*os.Root
	// names are the root's absolute path as given, and with its links resolved.
	names [2]string
}

// folder is what files needs of an os.Root.
type folder interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Rename(from, to string) error
	Remove(name string) error
}

// anywhere is the folder of a host without roots.
type anywhere struct{}

func (anywhere) Rename(from, to string) error { return os.Rename(from, to) }
func (anywhere) Remove(name string) error     { return os.Remove(name) }
func (anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

func openRoots(dirs []string) (*files, error) {
	base, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the working folder: %w", err)
	}
	f := &files{base: base}
	for _, dir := range dirs {
		dir = f.absolute(dir)
		opened, err := os.OpenRoot(dir)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("a root must be a folder that exists: %w", err), f.close())
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil {
			resolved = dir
		}
		f.roots = append(f.roots, root{opened, [2]string{dir, resolved}})
	}
	// From a working folder outside every root, a relative path would mostly be refused.
	if _, _, err := f.locate(base); err != nil {
		f.fallback = f.roots[0].names[0]
	}
	return f, nil
}

func (f *files) close() (err error) {
	for _, r := range f.roots {
		err = errors.Join(err, r.Close())
	}
	return err
}

// absolute returns the clean absolute form of a path as a client wrote it.
func (f *files) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	joined := filepath.Join(f.base, path)
	if f.fallback == "" {
		return joined
	}
	if _, _, err := f.locate(joined); err != nil {
		return filepath.Join(f.fallback, path)
	}
	return joined
}

var errOutside = errors.New("outside the roots")

// locate returns the folder that holds an absolute path, and the path's name in it.
func (f *files) locate(path string) (folder, string, error) {
	if len(f.roots) == 0 {
		return anywhere{}, path, nil
	}
	for _, r := range f.roots {
		for _, name := range r.names {
			if within, err := filepath.Rel(name, path); err == nil && filepath.IsLocal(within) {
				return r.Root, within, nil
			}
		}
	}
	return nil, "", errOutside
}

// refuse turns a failure to reach a path into a refusal that says what to try.
func (f *files) refuse(reason, path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	// The os package does not export its error for a path that leaves a root.
	switch {
	case errors.Is(err, errOutside) || strings.Contains(err.Error(), "path escapes"):
		var names []string
		for _, r := range f.roots {
			names = append(names, r.names[0])
		}
		return agent.Errorf(agent.CodePermissionDenied, reason, "%q is, or links to, a place outside the folders that this host may use (%s); "+
			"use a file in one of them, or start the host with another --root", path, strings.Join(names, ", "))
	case errors.Is(err, fs.ErrNotExist) && reason == reasonUnwritable:
		return agent.Errorf(agent.CodeNotFound, reason, "the folder of %q does not exist; make it first, or write somewhere else", path)
	case errors.Is(err, fs.ErrNotExist):
		return agent.Errorf(agent.CodeNotFound, reason, "there is no file %q; check the name, or give its absolute path", path)
	case errors.Is(err, fs.ErrPermission):
		return agent.Errorf(agent.CodePermissionDenied, reason, "the host's user may not use %q; change its permissions, or use a copy", path)
	}
	return agent.Errorf(agent.CodeInvalidArgument, reason, "%q cannot be used: %w; give the path of an ordinary file", path, err)
}

// open opens an ordinary file for reading. Its error is a refusal.
func (f *files) open(path string) (*os.File, error) {
	path = f.absolute(path)
	dir, name, err := f.locate(path)
	if err != nil {
		return nil, f.refuse(reasonUnreadable, path, err)
	}
	file, _, err := regular.Open(dir.OpenFile, name)
	if err != nil {
		return nil, f.refuse(reasonUnreadable, path, err)
	}
	return file, nil
}

// write replaces a file with what fill writes, whole or not at all. It makes no
// folder. Its error is a refusal.
func (f *files) write(path string, fill func(io.Writer) error) error {
	path = f.absolute(path)
	dir, name, err := f.locate(path)
	if err == nil {
		err = replace(dir, name, fill)
	}
	if err != nil {
		return f.refuse(reasonUnwritable, path, err)
	}
	return nil
}

func replace(dir folder, name string, fill func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(name), ".quiddity-"+rand.Text())
	file, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = errors.Join(fill(buffered), buffered.Flush(), file.Sync(), file.Close()); err == nil {
		err = dir.Rename(temporary, name)
	}
	if err != nil {
		_ = dir.Remove(temporary) // the first error is the one to tell
	}
	return err
}
