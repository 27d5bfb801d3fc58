package doctest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../../.."

var (
	goSample = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```")
	code     = regexp.MustCompile("(?s)```.*?```")
	link     = regexp.MustCompile(`\]\(([^):]+)\)`) // without a colon, so not to another site
	heading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInID  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readPages returns the Markdown files by path. Since it lists every folder, go test
// forgets a cached result when any source changes.
func readPages(t *testing.T) map[string]string {
	t.Helper()
	repository, pages := os.DirFS(root), map[string]string{}
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		pages[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	}))
	require.Contains(t, pages, "README.md")
	return pages
}

// A sample is whole functions, or the body of one that returns an error.
func TestEverySampleCompiles(t *testing.T) {
	source, err := os.ReadFile("testdata/scope.go")
	require.NoError(t, err)
	for name, text := range readPages(t) {
		for _, at := range goSample.FindAllStringSubmatchIndex(text, -1) {
			before, sample := text[:at[2]], text[at[2]:at[3]]
			if !strings.HasPrefix(sample, "func ") {
				sample = "func _() error { " + sample + "return nil }\n"
			}
			source = fmt.Appendf(source, "//line /%s:%d\n%s", name, strings.Count(before, "\n")+1, sample)
		}
	}
	file := filepath.Join(t.TempDir(), "samples.go")
	require.NoError(t, os.WriteFile(file, source, 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "build", file).CombinedOutput()
	require.NoError(t, err, "%s\nWhat a sample may take for granted is in testdata/scope.go.", out)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := readPages(t)
	for name, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			_, err := os.Stat(filepath.Join(root, target))
			if assert.NoError(t, err, "a link in %s", name) && anchor != "" {
				assert.Contains(t, anchors(pages[target]), anchor, "a link from %s to %s", name, target)
			}
		}
	}
}

// anchors returns the ids that GitHub gives to the headings of a page.
func anchors(page string) (ids []string) {
	for _, match := range heading.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
		ids = append(ids, strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return ids
}

func TestEveryExampleIsTestedAndInTheREADME(t *testing.T) {
	readme := readPages(t)["README.md"]
	examples, err := os.ReadDir(filepath.Join(root, "examples"))
	require.NoError(t, err)
	for _, example := range examples {
		assert.FileExists(t, filepath.Join(root, "examples", example.Name(), "main_test.go"))
		assert.Contains(t, readme, "`"+example.Name()+"`")
	}
}
