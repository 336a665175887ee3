package document

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

// Discover returns the live surfaces that are announced in dir, or in the temporary folder if dir is empty, sorted
// by surface id and then by age. It ignores a file whose process is dead or whose owner is another user, and every
// address that is not local. It opens no connection.
//
// A host that writes only the shared markers has no DocumentHash, and its SurfaceID is guessed from the markers'
// names: agent.hello gives the true one.
func Discover(dir string) ([]Announcement, error) {
	dir = cmp.Or(dir, os.TempDir())
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var found []Announcement
	announced := map[string]bool{} // addresses
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, instancePrefix) && strings.HasSuffix(name, instanceSuffix) {
			if a, ok := readInstance(filepath.Join(dir, name)); ok {
				found = append(found, a)
				for _, address := range a.Addresses {
					announced[address] = true
				}
			}
		}
	}
	type host struct {
		prefix string
		pid    int
	}
	others := map[host]*Announcement{}
	for _, entry := range entries {
		kind := strings.TrimPrefix(filepath.Ext(entry.Name()), ".")
		if !slices.Contains(markerKinds, kind) {
			continue
		}
		m, info, live := readMarker(filepath.Join(dir, entry.Name()))
		address := m.address(kind)
		if !live || !isLocal(address) || announced[address] {
			continue
		}
		key := host{strings.TrimSuffix(entry.Name(), "."+kind), m.pid}
		if others[key] == nil {
			others[key] = &Announcement{
				SurfaceID: strings.TrimPrefix(key.prefix, sharedPrefix+"-"), ProtocolVersion: agent.ProtocolVersion,
				PID: m.pid, ProcessID: m.pid, Addresses: map[string]string{}, AttachedAtUTC: info.ModTime().UTC(),
			}
		}
		others[key].add(kind, address)
	}
	for a := range maps.Values(others) {
		found = append(found, *a)
	}
	slices.SortFunc(found, func(a, b Announcement) int {
		return cmp.Or(strings.Compare(a.SurfaceID, b.SurfaceID), a.AttachedAtUTC.Compare(b.AttachedAtUTC), a.PID-b.PID)
	})
	return found, nil
}

func readInstance(path string) (a Announcement, ok bool) {
	text, _, ok := readPrivate(path)
	if !ok || codecs.Decode(agent.Payload{Bytes: text}, &a) != nil || a.PID <= 0 {
		return a, false
	}
	if !alive(a.PID) {
		_ = os.Remove(path) // its name is never used again, so nobody else would clear it away
		return a, false
	}
	claimed := a
	a.Transports, a.Addresses = nil, map[string]string{}
	a.HTTPPort, a.TCPPort, a.DocumentURL, a.WebSocketURL = 0, 0, "", ""
	for _, name := range claimed.Transports {
		if address := claimed.Addresses[name]; address == "" || isLocal(address) {
			a.add(name, address)
		}
	}
	return a, true
}
