package exec

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inspect(t *testing.T, root string, visit func(path string, n ast.Node)) {
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		ast.Inspect(file, func(n ast.Node) bool {
			visit(path, n)
			return true
		})
		return err
	}))
}

func TestOneSwitchDescribesEveryStatement(t *testing.T) {
	statements := map[string]bool{}
	inspect(t, "../internal/sql/ast", func(_ string, n ast.Node) {
		if f, ok := n.(*ast.FuncDecl); ok && f.Name.Name == "statement" {
			statements[f.Recv.List[0].Type.(*ast.StarExpr).X.(*ast.Ident).Name] = true
		}
	})
	require.Contains(t, statements, "Insert")

	cases := map[string][]string{}
	inspect(t, ".", func(path string, n ast.Node) {
		clause, ok := n.(*ast.CaseClause)
		if !ok {
			return
		}
		for _, e := range clause.List {
			if pointer, ok := e.(*ast.StarExpr); ok {
				if name, ok := pointer.X.(*ast.SelectorExpr); ok && name.X.(*ast.Ident).Name == "ast" && statements[name.Sel.Name] {
					cases[path] = append(cases[path], name.Sel.Name)
				}
			}
		}
	})
	assert.Equal(t, []string{"statements.go"}, slices.Collect(maps.Keys(cases)))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(statements)), cases["statements.go"])
}
