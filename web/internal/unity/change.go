package unity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"deltad/exec"
)

func decode[T any](r *http.Request) (body T, _ error) {
	data, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(data, &body)
	}
	if err != nil {
		return body, invalid("invalid JSON in the request: %v", err)
	}
	return body, nil
}

func createTable(ctx context.Context, d *exec.Directory, r *http.Request) (tableInfo, error) {
	t, err := decode[tableInfo](r)
	if err != nil {
		return t, err
	}
	registration, err := t.registration()
	if err == nil {
		err = d.Register(ctx, registration)
	}
	if err != nil {
		return t, err
	}
	return get(ctx, d, registration.Path, tableOf)
}

func (t tableInfo) registration() (exec.Registration, error) {
	r := exec.Registration{Path: []string{t.Catalog, t.Schema, t.Name}, Location: t.Location, Comment: t.Comment, Properties: t.Properties}
	switch {
	case t.Type != externalType:
		return r, invalid("table_type must be EXTERNAL: make managed tables and views in SQL")
	case cmp.Or(t.Format, deltaFormat) != deltaFormat:
		return r, invalid("data_source_format must be DELTA")
	case slices.Contains(r.Path, "") || t.Location == "":
		return r, invalid("catalog_name, schema_name, name and storage_location are required")
	}
	if u, err := url.Parse(t.Location); err == nil && u.Scheme == "file" && u.Host == "" && u.RawQuery+u.Fragment == "" {
		r.Location = u.Path
	}
	texts := append([]string{r.Location, r.Comment}, r.Path...)
	for key, value := range t.Properties {
		texts = append(texts, key, value)
	}
	slices.SortStableFunc(t.Columns, func(a, b columnInfo) int { return cmp.Compare(a.Position, b.Position) })
	for _, c := range t.Columns {
		if c.Name == "" {
			return r, invalid("a column has no name")
		}
		r.Columns = append(r.Columns, exec.DeclaredColumn{Name: c.Name, Type: c.declaredType(), Comment: c.Comment, NotNull: c.Nullable != nil && !*c.Nullable})
		texts = append(texts, c.Name, c.Comment, c.TypeText)
	}
	partitions := slices.DeleteFunc(t.Columns, func(c columnInfo) bool { return c.PartitionIndex == nil })
	slices.SortStableFunc(partitions, func(a, b columnInfo) int { return cmp.Compare(*a.PartitionIndex, *b.PartitionIndex) })
	for _, c := range partitions {
		r.PartitionBy = append(r.PartitionBy, c.Name)
	}
	return r, checkTexts(texts...)
}

func (c columnInfo) declaredType() string {
	text := cmp.Or(c.TypeText, c.TypeName)
	if strings.EqualFold(text, "decimal") && c.Precision > 0 {
		return fmt.Sprintf("decimal(%d,%d)", c.Precision, c.Scale)
	}
	return text
}

func deleteTable(ctx context.Context, d *exec.Directory, r *http.Request) (struct{}, error) {
	path, err := pathOf(r, tableForm)
	if err == nil {
		err = d.Unregister(ctx, path)
	}
	return struct{}{}, err
}
