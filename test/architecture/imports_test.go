// Package architecture keeps the imports as docs/architecture.md describes them.
package architecture

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
)

const module = "deltad/"

// layers has every package of the product. Each may import only those of later lines.
var layers = []string{
	"cmd/deltad",
	"server web",
	"config web/internal/console web/internal/unity",
	"exec",
	"exec/internal/pipeline exec/internal/procedure",
	"exec/internal/report exec/internal/upkeep",
	"exec/internal/ddl exec/internal/dml exec/internal/load exec/internal/pgcatalog",
	"exec/internal/distribute exec/internal/export exec/internal/jobs exec/internal/rights exec/internal/write",
	"exec/internal/foreign exec/internal/trigger",
	"exec/internal/run",
	"exec/internal/scan",
	"exec/internal/resolve",
	"exec/internal/txn",
	"exec/internal/index",
	"exec/internal/confine exec/internal/explain exec/internal/incremental exec/internal/lock exec/internal/progress exec/internal/settings exec/internal/spelling exec/internal/table",
	"internal/sql/bind",
	"internal/sql/function internal/datafile internal/session",
	"internal/sql/eval",
	"internal/sql/coerce internal/sql/duckdb internal/sql/spark internal/copyformat",
	"internal/cluster",
	"internal/sql/parser internal/sql/plan internal/codec",
	"catalog internal/sql/sparktext",
	"internal/sql/ast internal/sql/document internal/sql/routine internal/engine internal/parquetfile",
	"internal/sql/types internal/variant",
	"internal/sql/jsonpath",
	"internal/memo internal/password internal/redact internal/sqlerr internal/timetable",
	"deltalog objectstore/storetest",
	"objectstore",
	"objectstore/internal/azure objectstore/internal/cache objectstore/internal/gcs objectstore/internal/s3",
	"objectstore/internal/remote objectstore/internal/sparse",
}

// soleImporters names the one package that may import each of some libraries.
var soleImporters = map[string]string{
	"C":                                  "internal/engine",
	"github.com/duckdb":                  "internal/engine",
	"github.com/pingcap":                 "internal/sql/parser",
	"github.com/jeroenrinzema/psql-wire": "server",
	"github.com/jackc/pgx/v5/pgproto3":   "server",
	"github.com/apache/spark-connect-go": "internal/cluster",
	"github.com/apache/arrow-go":         "internal/cluster",
	"google.golang.org/grpc":             "internal/cluster",
	"github.com/aws":                     "objectstore/internal/s3",
	"github.com/Azure":                   "objectstore/internal/azure",
	"cloud.google.com":                   "objectstore/internal/gcs",
}

// unaware lists what the packages in a folder may not reach, even through others, although it lies in a later layer.
var unaware = map[string][]string{
	"server":   {"exec", "catalog", "deltalog", "objectstore"},
	"internal": {"catalog", "deltalog", "objectstore"},
}

// imports holds what each package imports. The module's own packages go by their folders.
type imports map[string][]string

func within(folder, pkg string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func forTests(pkg string) bool {
	return within("test", pkg) || pkg == "internal/testdata" || pkg == "internal/sql/sqltest"
}

// read leaves out tests, and takes every other file whatever its build tags.
func read(t *testing.T) imports {
	all, root := imports{}, os.DirFS(testdata.Root())
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		pkg := path.Dir(name)
		if err != nil || entry.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || forTests(pkg) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(testdata.Root(), name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		list := all[pkg]
		for _, spec := range file.Imports {
			list = append(list, strings.Trim(spec.Path.Value, `"`))
		}
		all[pkg] = list
		return nil
	}))
	return all
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(line string) bool { return slices.Contains(strings.Fields(line), pkg) })
}

// reach adds to seen the module's packages that pkg imports, directly or not.
func (all imports) reach(pkg string, seen map[string]bool) map[string]bool {
	for _, imported := range all[pkg] {
		if own, ok := strings.CutPrefix(imported, module); ok && !seen[own] {
			seen[own] = true
			all.reach(own, seen)
		}
	}
	return seen
}

func (all imports) faults() []string {
	found := map[string]bool{}
	report := func(format string, args ...any) { found[fmt.Sprintf(format, args...)] = true }
	for pkg, list := range all {
		if layerOf(pkg) < 0 {
			report("%s is in no layer", pkg)
		}
		for _, imported := range list {
			if own, ok := strings.CutPrefix(imported, module); ok && layerOf(own) <= layerOf(pkg) {
				report("%s imports %s, which is not in a later layer", pkg, own)
			}
			for library, importer := range soleImporters {
				if within(library, imported) && pkg != importer {
					report("%s imports %s, which only %s may", pkg, library, importer)
				}
			}
		}
		for reached := range all.reach(pkg, map[string]bool{}) {
			for folder, hidden := range unaware {
				if within(folder, pkg) && slices.Contains(hidden, reached) {
					report("%s must know nothing of %s", pkg, reached)
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func TestImportsPointOneWay(t *testing.T) {
	assert.Empty(t, read(t).faults())
}

func TestEachKindOfFaultIsFound(t *testing.T) {
	for _, c := range []struct{ pkg, imported, want string }{
		{"newcomer", "fmt", "newcomer is in no layer"},
		{"exec", "deltad/server", "exec imports server, which is not in a later layer"},
		{"exec/internal/ddl", "deltad/exec/internal/dml", "exec/internal/ddl imports exec/internal/dml, which is not in a later layer"},
		{"deltalog", "deltad/internal/sql/types", "deltalog imports internal/sql/types, which is not in a later layer"},
		{"web", "deltad/test/harness", "web imports test/harness, which is not in a later layer"},
		{"deltalog", "C", "deltalog imports C, which only internal/engine may"},
		{"exec", "github.com/jackc/pgx/v5/pgproto3", "exec imports github.com/jackc/pgx/v5/pgproto3, which only server may"},
		{"internal/sql/bind", "github.com/pingcap/tidb/pkg/parser", "internal/sql/bind imports github.com/pingcap, which only internal/sql/parser may"},
		{"internal/session", "deltad/deltalog", "server must know nothing of deltalog"},
	} {
		all := read(t)
		all[c.pkg] = append(all[c.pkg], c.imported)
		assert.Contains(t, all.faults(), c.want)
	}
}

// The layers keep SQL out of them. This also looks at what other modules bring.
func TestTheLibrariesNeedNoCgo(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}",
		module+"deltalog", module+"catalog", module+"objectstore")
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=1"), t.Output()
	withCgo, err := list.Output()
	require.NoError(t, err)
	assert.Empty(t, string(withCgo))
}
