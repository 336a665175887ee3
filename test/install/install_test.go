// Package install_test uses the project as a newcomer would: from a module of their own outside the checkout, with
// the code and the commands of the docs.
package install_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const module = "github.com/agentsurface/agentsurface"

// A consumer has a module, which requires ours.
type consumer struct {
	*testing.T
	dir, bin string
	env      []string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *consumer) command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), 8*time.Minute)
	s.Cleanup(cancel)
	if built := filepath.Join(s.bin, name); name != "go" && name != "git" {
		name = built
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *consumer) run(name string, args ...string) string {
	s.Helper()
	var stderr strings.Builder
	cmd := s.command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, out, stderr.String())
	}
	return string(out)
}

func (s *consumer) write(name string, text []byte) {
	path := filepath.Join(s.dir, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o777))
	must(0, os.WriteFile(path, text, 0o666))
}

func (s *consumer) want(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

// publish commits a copy of the working tree, without its tests, to a new repository.
func (s *consumer) publish(root string) {
	must(0, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := must(filepath.Rel(root, path)); {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "testdata"):
			return fs.SkipDir
		case name == ".git": // in a linked worktree it is a file, and a copy would lead git to the real repository
		case entry.Type().IsRegular() && !strings.HasSuffix(name, "_test.go"):
			s.write(name, must(os.ReadFile(path)))
		}
		return nil
	}))
	s.run("git", "init", "-q")
	s.run("git", "add", ".")
	s.run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false", "commit", "-qm", "Publish")
	s.run("git", "-c", "tag.gpgsign=false", "tag", "v0.0.1")
}

// gitVariable, when set, has the module fetched by git. That compiles every dependency afresh, which takes a minute or
// two, so .ci/checks/install.sh sets it. Otherwise the consumer's module points at the working tree.
const gitVariable = "AGENTSURFACE_TEST_GIT"

func newConsumer(t *testing.T) *consumer {
	if runtime.GOOS == "windows" {
		t.Skip("it interrupts a process with a signal")
	}
	root, home := must(filepath.Abs("../..")), must(os.MkdirTemp("", "as")) //nolint:usetesting // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	s := &consumer{T: t, dir: root, bin: filepath.Join(home, "bin"), env: os.Environ()}
	// The requirements are ours, so that nothing is looked up.
	requirements := strings.Replace(string(must(os.ReadFile(filepath.Join(root, "go.mod")))), "module "+module, "module example.com/app", 1)
	requirements += "\nrequire " + module + " v0.0.1\n"
	// With the flags that this test was built with, its packages need not be compiled again.
	flags := strings.TrimSpace(s.run("go", "env", "GOFLAGS")) + " -modcacherw -mod=mod -buildvcs=false"
	if os.Getenv(gitVariable) != "" {
		flags += " -trimpath"
		s.fetchByGit(root, home)
	} else {
		requirements += fmt.Sprintf("replace %s => %q\n", module, root)
	}
	s.dir = filepath.Join(home, "app")
	s.env = append(s.env, "GOBIN="+s.bin, "GOFLAGS="+flags, "GOWORK=off", "TMPDIR="+home)
	s.write("go.mod", []byte(requirements))
	s.write("go.sum", must(os.ReadFile(filepath.Join(root, "go.sum"))))
	return s
}

// fetchByGit publishes the working tree, and has git find it at the module's URL. The other modules are linked from
// the usual cache into a new one, so that the invented version of ours never enters the usual one.
func (s *consumer) fetchByGit(root, home string) {
	s.run("go", "mod", "download")
	usual, cache, repository := strings.TrimSpace(s.run("go", "env", "GOMODCACHE")), filepath.Join(home, "modules"), filepath.Join(home, "repository")
	for _, dir := range []string{"", "github.com", "cache/download", "cache/download/github.com"} {
		must(0, os.MkdirAll(filepath.Join(cache, dir), 0o777))
		for _, entry := range must(os.ReadDir(filepath.Join(usual, dir))) {
			if name := entry.Name(); name != "cache" && name != "github.com" && name != "agentsurface" {
				must(0, os.Symlink(filepath.Join(usual, dir, name), filepath.Join(cache, dir, name)))
			}
		}
	}
	s.dir = repository
	s.publish(root)
	s.env = append(s.env, "GOMODCACHE="+cache, "GOPROXY=off", "GONOPROXY="+module, "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
}

var (
	goBlock    = regexp.MustCompile("(?s)```go\n(.*?)```")
	wantOutput = regexp.MustCompile(`// Output: (.*)`)
)

func TestFromAnotherModule(t *testing.T) {
	s := newConsumer(t)
	outputs := map[string]string{}
	for _, page := range []string{"getting-started", "design", "agent-surface", "events", "guarantees"} {
		for i, block := range goBlock.FindAllSubmatch(must(os.ReadFile("../../docs/"+page+".md")), -1) {
			name, file := fmt.Sprint(page, i), "main.go"
			if strings.Contains(string(block[1]), "func Test") {
				file = "main_test.go"
			} else if output := wantOutput.FindSubmatch(block[1]); output != nil {
				outputs[name] = string(output[1])
			}
			s.write(filepath.Join(name, file), block[1])
		}
	}
	s.run("go", "install", "-ldflags=-s -w", "./...")
	s.want(s.run("go", "test", "-vet=off", "./getting-started3"), "ok")
	if os.Getenv(gitVariable) != "" {
		s.run("go", "install", "-ldflags=-s -w", module+"/cmd/agentsurface@v0.0.1")
	} else {
		s.run("go", "install", "-ldflags=-s -w", module+"/cmd/agentsurface")
	}
	s.want(s.run("agentsurface", "--version"), "v0.0.1")
	t.Run("the official MCP client probes a part", func(t *testing.T) { probeOverMCP(&consumer{t, s.dir, s.bin, s.env}) })
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		s.want(s.run("agentsurface", "completion", shell), "agentsurface")
	}

	// The first program is the arena, which the commands and the other programs call.
	arena := s.command("getting-started0")
	lines := bufio.NewReader(must(arena.StdoutPipe()))
	must(0, arena.Start())
	defer func() {
		if err := errors.Join(arena.Process.Signal(os.Interrupt), arena.Wait()); err != nil {
			t.Errorf("the arena ended with %v", err)
		}
		s.want(s.run("agentsurface", "ls", "--json"), "[]")
	}()
	url := strings.TrimSpace(must(lines.ReadString('\n')))
	page := string(must(os.ReadFile("../../docs/getting-started.md")))
	for _, step := range [][]string{
		{"ls", "arena", url},
		{"describe arena spawn", "scout|tank", "required", `'{"kind":"scout","at":[1,1,1]}'`},
		{"call arena spawn kind=scout at=1,2,3", `"id": 1`, `"health": 100`},
		{"watch arena --after 0 --count 2", "agent.changed", "spawn ok"},
	} {
		s.want(page, "agentsurface "+step[0]+"\n")
		s.want(s.run("agentsurface", strings.Fields(step[0])...), step[1:]...)
	}
	s.want(s.run("agentsurface", "describe", url), "A live arena", "Lists the units")
	s.want(s.run("agentsurface", "call", url, "units", "{}"), `"kind": "scout"`)
	s.want(s.run("agentsurface", "call", "arena", "agent.snapshot"), `"stateRevision": 1`)
	s.want(s.run("agentsurface", "__complete", "call", "arena", ""), "spawn\t")
	for line, status := range map[string]int{"call arena spawn kind=boat at=0,0,0": 1, "call nobody spawn": 1, "call arena spawn kind": 2, "watch arena nothing": 2} {
		cmd := s.command("agentsurface", strings.Fields(line)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || len(out) == 0 {
			t.Errorf("%s ended with %d, saying %q", line, cmd.ProcessState.ExitCode(), out)
		}
	}
	for name, want := range outputs {
		if got := strings.TrimSpace(s.run(name)); got != want {
			t.Errorf("%s printed %q, not %q", name, got, want)
		}
	}
	if len(outputs) < 4 {
		t.Errorf("the docs have only %d programs with output", len(outputs))
	}
}

// probeOverMCP has the official client start "agentsurface mcp", list the tools and probe a part.
func probeOverMCP(s *consumer) {
	t := s.T
	for _, revision := range []string{"2026-07-28", "2025-11-25"} {
		c := must(mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
			&mcp.CommandTransport{Command: s.command("agentsurface", "mcp")}, &mcp.ClientSessionOptions{ProtocolVersion: revision}))
		s.want(string(must(json.Marshal(must(c.ListTools(t.Context(), nil))))), `"quiddity_part"`, `"quiddity_probe"`)
		result := must(c.CallTool(t.Context(), &mcp.CallToolParams{Name: "quiddity_probe", Arguments: map[string]any{
			"path": must(filepath.Abs("../../geometry/testdata/plate.step")), "point": []int{5, 5, 30}, "direction": []int{0, 0, -1},
		}}))
		var answer struct{ Hits []struct{ Distance float64 } }
		must(0, json.Unmarshal(must(json.Marshal(result.StructuredContent)), &answer))
		if got := fmt.Sprintf("%.9f", answer.Hits); result.IsError || got != "[{20.000000000} {30.000000000}]" {
			t.Errorf("%s: the hits are %s", revision, got)
		}
		if err := c.Close(); err != nil {
			t.Errorf("the host did not exit cleanly at the end of its input: %v", err)
		}
	}
}
