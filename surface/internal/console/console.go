// Package console holds the page that every HTTP surface serves at /console. The files are served as they are
// written: there is no build step, and they load nothing from elsewhere.
package console

import (
	"embed"
	"io/fs"
)

//go:embed page
var embedded embed.FS

// Files returns the page's files, with index.html at the root.
func Files() fs.FS {
	files, _ := fs.Sub(embedded, "page") // fails only for a name that is not a valid path
	return files
}
