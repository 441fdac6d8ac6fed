package unity

import (
	"context"
	"encoding/base64"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"deltad/exec"
	"deltad/internal/codec"
	"deltad/internal/sqlerr"
)

// maxPageSize is large because some clients, such as DuckDB, read only the first page.
const maxPageSize = 10_000

// namePart is a name in backticks or else without a dot, and what ends it.
var namePart = regexp.MustCompile("^(?:`((?:[^`]|``)+)`|([^.]+))(\\.|$)")

// pathOf splits the full name in a request.
func pathOf(r *http.Request, form string) (path []string, _ error) {
	rest := r.PathValue("name")
	for part := namePart.FindStringSubmatch(rest); part != nil; part = namePart.FindStringSubmatch(rest) {
		path, rest = append(path, strings.ReplaceAll(part[1], "``", "`")+part[2]), rest[len(part[0]):]
	}
	if rest != "" || len(path) != strings.Count(form, ".")+1 || strings.HasSuffix(r.PathValue("name"), ".") {
		return nil, invalid("invalid name %q: write %s, with backticks around a part that holds a dot", r.PathValue("name"), form)
	}
	return path, checkTexts(path...)
}

func checkTexts(texts ...string) error { return codec.CheckText(strings.Join(texts, " ")) }

func get[T any](ctx context.Context, d *exec.Directory, path []string, convert func(exec.Entry) T) (info T, _ error) {
	entry, err := d.Get(ctx, path)
	if err != nil {
		return info, err
	}
	return convert(entry), nil
}

func getCatalog(ctx context.Context, d *exec.Directory, r *http.Request) (catalogInfo, error) {
	return get(ctx, d, []string{r.PathValue("name")}, catalogOf)
}

func getSchema(ctx context.Context, d *exec.Directory, r *http.Request) (schemaInfo, error) {
	path, err := pathOf(r, "catalog.schema")
	if err != nil {
		return schemaInfo{}, err
	}
	return get(ctx, d, path, schemaOf)
}

const tableForm = "catalog.schema.table"

func getTable(ctx context.Context, d *exec.Directory, r *http.Request) (tableInfo, error) {
	path, err := pathOf(r, tableForm)
	if err != nil {
		return tableInfo{}, err
	}
	return get(ctx, d, path, tableOf)
}

// paged is part of each answer that is a list.
type paged struct {
	Next string `json:"next_page_token,omitempty"`
}

// A page token holds the last name that was sent, so that tables which come and go do not shift the pages.
const pageMark = "after:"

func pageOf(r *http.Request) (exec.Page, error) {
	page := exec.Page{Size: maxPageSize}
	if text := r.FormValue("max_results"); text != "" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return page, invalid("max_results must be a whole number that is not negative")
		} else if n > 0 {
			page.Size = min(n, maxPageSize)
		}
	}
	if token := r.FormValue("page_token"); token != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(token)
		var marked bool
		if page.After, marked = strings.CutPrefix(string(decoded), pageMark); err != nil || !marked {
			return page, invalid("page_token is not one that this server gave")
		}
	}
	return page, nil
}

// list returns a page of what lies under the path that some parameters name.
func list[T any](ctx context.Context, d *exec.Directory, r *http.Request, convert func(exec.Entry) T, parameters ...string) (_ []T, next paged, _ error) {
	var path []string
	for _, name := range parameters {
		if path = append(path, r.FormValue(name)); r.FormValue(name) == "" {
			return nil, next, sqlerr.New(sqlerr.InvalidParameterValue, "%s is required", name)
		}
	}
	page, err := pageOf(r)
	if err != nil {
		return nil, next, err
	}
	entries, more, err := d.List(ctx, path, page)
	if err != nil {
		return nil, next, err
	}
	infos := make([]T, len(entries))
	for i, entry := range entries {
		infos[i] = convert(entry)
	}
	if more {
		next.Next = base64.RawURLEncoding.EncodeToString([]byte(pageMark + entries[len(entries)-1].Name))
	}
	return infos, next, nil
}

type catalogList struct {
	Catalogs []catalogInfo `json:"catalogs"`
	paged
}

func listCatalogs(ctx context.Context, d *exec.Directory, r *http.Request) (catalogList, error) {
	infos, next, err := list(ctx, d, r, catalogOf)
	return catalogList{infos, next}, err
}

type schemaList struct {
	Schemas []schemaInfo `json:"schemas"`
	paged
}

func listSchemas(ctx context.Context, d *exec.Directory, r *http.Request) (schemaList, error) {
	infos, next, err := list(ctx, d, r, schemaOf, "catalog_name")
	return schemaList{infos, next}, err
}

type tableList struct {
	Tables []tableInfo `json:"tables"`
	paged
}

func listTables(ctx context.Context, d *exec.Directory, r *http.Request) (tableList, error) {
	infos, next, err := list(ctx, d, r, tableOf, "catalog_name", "schema_name")
	return tableList{infos, next}, err
}
