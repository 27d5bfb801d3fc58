package main

// A build takes far longer than most checks, so all the bugs go into one build, and an environment variable selects
// one at run time. Each function that a bug edits gets an edited copy of its body, ahead of the original:
//
//	func (c *Core) promise() Promise {
//		if plantedBug == "the bug's name" {
//			// the edited body
//		}
//		// the original body
//	}

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// bugVariable is the environment variable that names the bug to enable.
const bugVariable = "PLANTED_BUG"

// switchFile is the template of the file that declares plantedBug in each edited package.
const switchFile = `package %s

import "os"

var plantedBug = os.Getenv(%q)
`

// A source is a file of the product that some bug edits.
type source struct {
	text      string
	pkg       string
	functions []*function
}

// A function is a function or method that a source declares.
type function struct {
	start, end int // the offsets of its body in the file, without the braces
	hasResults bool
	bugs       []string          // the names of the bugs that edit it, in order
	edited     map[string]string // its edited body, by the name of the bug
}

func parseSource(path string) (*source, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	s := &source{text: string(text), pkg: file.Name.Name}
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Body != nil {
			s.functions = append(s.functions, &function{
				start:      int(f.Body.Lbrace-file.FileStart) + 1,
				end:        int(f.Body.Rbrace - file.FileStart),
				hasResults: f.Type.Results != nil,
				edited:     map[string]string{},
			})
		}
	}
	return s, nil
}

// apply makes an edit in the bug's copy of the function that contains the old text.
func (s *source) apply(bug string, e edit) error {
	if n := strings.Count(s.text, e.old); n != 1 {
		return fmt.Errorf("%s contains %q %d times, but must contain it exactly once", e.file, e.old, n)
	}
	at := strings.Index(s.text, e.old)
	for _, f := range s.functions {
		if at < f.start || at+len(e.old) > f.end {
			continue
		}
		if !slices.Contains(f.bugs, bug) {
			f.bugs = append(f.bugs, bug)
			f.edited[bug] = s.text[f.start:f.end]
		}
		f.edited[bug] = strings.Replace(f.edited[bug], e.old, e.new, 1)
		return nil
	}
	return fmt.Errorf("%s contains %q outside the body of a function", e.file, e.old)
}

// withBugs returns the file's text with every edited body in it.
func (s *source) withBugs() string {
	var out strings.Builder
	written := 0
	for _, f := range s.functions {
		out.WriteString(s.text[written:f.start])
		written = f.start
		for _, bug := range f.bugs {
			body := f.edited[bug]
			if !f.hasResults {
				body += "\nreturn"
			}
			fmt.Fprintf(&out, "\nif plantedBug == %q {%s\n}\n", bug, body)
		}
	}
	out.WriteString(s.text[written:])
	return out.String()
}

// plant returns the text of each file that the bugs change or add, keyed by path.
func plant(bugs []bug) (map[string]string, error) {
	sources := map[string]*source{}
	for _, b := range bugs {
		for _, e := range b.edits {
			var err error
			if sources[e.file] == nil {
				sources[e.file], err = parseSource(e.file)
			}
			if err == nil {
				err = sources[e.file].apply(b.name, e)
			}
			if err != nil {
				return nil, fmt.Errorf("planting %q: %w", b.name, err)
			}
		}
	}
	files := map[string]string{}
	for path, s := range sources {
		files[path] = s.withBugs()
		files[filepath.Join(filepath.Dir(path), "planted_bug.go")] = fmt.Sprintf(switchFile, s.pkg, bugVariable)
	}
	return files, nil
}

// writeOverlay writes the planted files into dir, and returns the path to pass to go's -overlay flag.
func writeOverlay(dir string, bugs []bug) (string, error) {
	files, err := plant(bugs)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(dir, fmt.Sprintf("%d.go", len(replace)))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, encoded, 0o600)
}
