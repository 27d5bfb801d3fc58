package doctest

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/zooid/zooid"

// A user cannot import an internal package, so go doc must not show one in place of a value or a type.
func TestExportedDeclarationsMentionNoInternalPackage(t *testing.T) {
	positions := token.NewFileSet()
	packages := parsePublicPackages(t, positions)
	require.Contains(t, packages, "embed/prom")
	for dir, files := range packages {
		internal := internalImports(files)
		// NewFromFiles removes function bodies, and everything else that go doc does not show.
		documented, err := doc.NewFromFiles(positions, files, path.Join(module, dir))
		require.NoError(t, err)
		for _, decl := range declarations(documented) {
			for node := range ast.Preorder(decl) {
				selector, ok := node.(*ast.SelectorExpr)
				if !ok {
					continue
				}
				if qualifier, ok := selector.X.(*ast.Ident); ok && internal[qualifier.Name] {
					t.Errorf("%v: go doc shows %v.%v", positions.Position(node.Pos()), qualifier, selector.Sel)
				}
			}
		}
	}
}

func TestClientDoesNotLinkTheServer(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"/client").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, server := range []string{"zab", "embed", "txnlog", "internal/zab", "internal/server"} {
		assert.NotContains(t, string(out), module+"/"+server)
	}
}

// parsePublicPackages returns the non-test files of every package that a user can import, by directory.
func parsePublicPackages(t *testing.T, positions *token.FileSet) map[string][]*ast.File {
	t.Helper()
	packages := map[string][]*ast.File{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{"internal", "cmd", "examples", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(positions, filepath.Join(root, name), nil, 0)
		packages[path.Dir(name)] = append(packages[path.Dir(name)], file)
		return err
	}))
	return packages
}

// internalImports returns the names under which the files import internal packages.
func internalImports(files []*ast.File) map[string]bool {
	names := map[string]bool{}
	for _, file := range files {
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if !strings.Contains(imported+"/", "/internal/") {
				continue
			}
			name := path.Base(imported)
			if spec.Name != nil {
				name = spec.Name.Name
			}
			names[name] = true
		}
	}
	return names
}

// declarations returns every declaration that go doc -all shows for a package.
func declarations(p *doc.Package) (decls []ast.Decl) {
	values := slices.Concat(p.Consts, p.Vars)
	funcs := p.Funcs
	for _, typ := range p.Types {
		decls = append(decls, typ.Decl)
		values = slices.Concat(values, typ.Consts, typ.Vars)
		funcs = slices.Concat(funcs, typ.Funcs, typ.Methods)
	}
	for _, value := range values {
		decls = append(decls, value.Decl)
	}
	for _, f := range funcs {
		decls = append(decls, f.Decl)
	}
	return decls
}
