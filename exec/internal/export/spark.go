package export

import (
	"slices"
	"strings"

	"deltad/internal/datafile"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// sparkNames gives the names of COPY to the options of Spark's writers.
var sparkNames = map[string]string{
	"compression": "compression", "codec": "compression", "header": "header", "sep": "delimiter", "delimiter": "delimiter",
	"quote": "quote", "escape": "escape", "nullvalue": "null", "encoding": "encoding", "charset": "encoding",
}

// sparkOptions restates those of INSERT OVERWRITE DIRECTORY as options of COPY.
func sparkOptions(d *ast.Directory) ([]ast.CopyOption, error) {
	if !slices.Contains([]datafile.Format{datafile.CSV, datafile.JSON, datafile.Parquet}, datafile.Format(strings.ToLower(d.Format))) {
		return nil, sqlerr.Unsupported("the file format %q", d.Format).WithHint("The formats are CSV, JSON and PARQUET.")
	}
	options := []ast.CopyOption{{Name: "format", Value: &d.Format}}
	for _, o := range d.Options {
		switch key := strings.ToLower(o.Key); {
		case sparkNames[key] != "":
			options = append(options, ast.CopyOption{Pos: o.Pos, Name: sparkNames[key], Value: &o.Value})
		case key == "quoteall":
			if all, err := datafile.Bool(o.Key, o.Value); err != nil {
				return nil, err
			} else if all {
				options = append(options, ast.CopyOption{Pos: o.Pos, Name: "force_quote", Star: true})
			}
		case key == "ignorenullfields" && strings.EqualFold(o.Value, "false"):
		default:
			return nil, sqlerr.Unsupported("the option %s of INSERT OVERWRITE DIRECTORY", o.Key).At(o.Position())
		}
	}
	if d.Format == "csv" && !has(options, "escape") {
		options = append(options, ast.CopyOption{Name: "escape", Value: new(`\`)})
	}
	return options, nil
}
