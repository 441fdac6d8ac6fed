package catalog_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/catalog"
)

func TestWhatAnOlderServerWouldDropRaisesTheFormat(t *testing.T) {
	for name, change := range map[string]func(*catalog.State) catalog.Change{
		"default": func(*catalog.State) catalog.Change {
			return catalog.SetDefault{Default: catalog.Default{Name: "TimeZone", Value: "marked"}}
		},
		"location": func(s *catalog.State) catalog.Change {
			return catalog.Create{Object: catalog.Object{ID: s.NewID(), Parent: s.Get(defaultSchema(s)).Parent, Kind: catalog.KindSchema, Name: "s", Location: "/marked"}}
		},
		"index": func(s *catalog.State) catalog.Change {
			return table(s, "t", catalog.Table{Location: "/ext/t", Indexes: []catalog.Index{{Name: "marked"}}})
		},
		"view": func(s *catalog.State) catalog.Change {
			return catalog.Create{Object: catalog.Object{
				ID: s.NewID(), Parent: defaultSchema(s), Kind: catalog.KindView, Name: "marked", View: &catalog.View{SparkNames: true},
			}}
		},
	} {
		warehouse := t.TempDir()
		c, s := open(t, warehouse)
		commit(t, c, change(s))
		check := func(pattern string) {
			files, err := filepath.Glob(warehouse + "/_deltad/" + pattern)
			require.NoError(t, err)
			require.NotEmpty(t, files, name)
			data, err := os.ReadFile(files[len(files)-1])
			require.NoError(t, err)
			assert.Regexp(t, `(?s)"format": ?3.*marked`, string(data), name)
		}
		check("catalog/*1.json")
		busy(t, warehouse)
		check("catalog/checkpoints/*.json")
	}
}
