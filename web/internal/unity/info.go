package unity

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec"
	"deltad/internal/sql/parser"
	"deltad/objectstore"
)

// securable is what catalogs, schemas and tables have in common.
type securable struct {
	Name       string            `json:"name"`
	Comment    string            `json:"comment,omitempty"`
	Properties map[string]string `json:"properties"`
	Owner      string            `json:"owner,omitempty"`
	CreatedAt  int64             `json:"created_at"`
	UpdatedAt  int64             `json:"updated_at"`
}

type catalogInfo struct {
	securable
	ID string `json:"id"`
}

type schemaInfo struct {
	securable
	Catalog     string `json:"catalog_name"`
	FullName    string `json:"full_name"`
	ID          string `json:"schema_id"`
	StorageRoot string `json:"storage_root,omitempty"`
}

type tableInfo struct {
	securable
	Catalog        string       `json:"catalog_name"`
	Schema         string       `json:"schema_name"`
	ID             string       `json:"table_id"`
	Type           string       `json:"table_type"`
	Format         string       `json:"data_source_format,omitempty"`
	Columns        []columnInfo `json:"columns"`
	Location       string       `json:"storage_location,omitempty"`
	ViewDefinition string       `json:"view_definition,omitempty"`
}

type columnInfo struct {
	Name           string `json:"name"`
	TypeText       string `json:"type_text"`
	TypeJSON       string `json:"type_json"`
	TypeName       string `json:"type_name"`
	Precision      int    `json:"type_precision"`
	Scale          int    `json:"type_scale"`
	Position       int    `json:"position"`
	Comment        string `json:"comment,omitempty"`
	Nullable       *bool  `json:"nullable"`
	PartitionIndex *int   `json:"partition_index,omitempty"`
}

const deltaFormat, externalType = "DELTA", "EXTERNAL"

func securableOf(e exec.Entry) securable {
	s := securable{Name: e.Name, Comment: e.Comment, Properties: map[string]string{}, Owner: e.Owner, CreatedAt: e.Created.UnixMilli()}
	if s.UpdatedAt = s.CreatedAt; e.Shape != nil { // polars insists on one
		s.UpdatedAt = max(s.CreatedAt, e.Shape.Modified)
	}
	maps.Copy(s.Properties, e.Properties)
	return s
}

func catalogOf(e exec.Entry) catalogInfo { return catalogInfo{securableOf(e), e.UUID()} }

func schemaOf(e exec.Entry) schemaInfo {
	return schemaInfo{securableOf(e), e.Path[0], strings.Join(e.Path, "."), e.UUID(), urlOf(e.Location)}
}

func tableOf(e exec.Entry) tableInfo {
	t := tableInfo{securable: securableOf(e), Catalog: e.Path[0], Schema: e.Path[1], ID: e.UUID(), Type: "VIEW", Columns: []columnInfo{}}
	if e.Table != nil {
		if t.Type, t.Format, t.Location = externalType, deltaFormat, urlOf(e.Table.Location); e.Table.Managed {
			t.Type = "MANAGED"
		}
		if e.Derived != nil {
			t.Type = strings.ToUpper(strings.ReplaceAll(e.Noun(), " ", "_"))
		}
	} else if e.View != nil {
		t.ViewDefinition = e.View.SQL
	}
	if e.Shape == nil {
		return t
	}
	for i, f := range e.Shape.Columns {
		c := columnInfo{
			Name: f.Name, TypeText: typeText(f.Type), TypeJSON: typeJSON(f), TypeName: cmp.Or(typeNames[f.Type.Kind], strings.ToUpper(string(f.Type.Kind))),
			Precision: f.Type.Precision, Scale: f.Type.Scale, Position: i, Comment: f.Comment(), Nullable: &f.Nullable,
		}
		if at := slices.IndexFunc(e.Shape.PartitionBy, func(name string) bool { return strings.EqualFold(name, f.Name) }); at >= 0 {
			c.PartitionIndex = &at
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}

func urlOf(location string) string {
	if location == "" || !objectstore.IsLocal(location) {
		return location
	}
	return (&url.URL{Scheme: "file", Path: location}).String()
}

// These have the kinds whose names in the API, and in Spark's SQL, are not those in a table's log.
var (
	typeNames = map[deltalog.Kind]string{deltalog.Integer: "INT", deltalog.Void: "NULL"}
	typeTexts = map[deltalog.Kind]string{deltalog.Byte: "tinyint", deltalog.Short: "smallint", deltalog.Integer: "int", deltalog.Long: "bigint"}
)

func typeText(t deltalog.Type) string {
	switch t.Kind {
	case deltalog.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case deltalog.Array:
		return "array<" + typeText(*t.Element) + ">"
	case deltalog.Map:
		return "map<" + typeText(*t.Key) + "," + typeText(*t.Element) + ">"
	case deltalog.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = fieldName(f.Name) + ":" + typeText(f.Type)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	default:
		return cmp.Or(typeTexts[t.Kind], string(t.Kind))
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func fieldName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return parser.Quote(name, "`")
}

// typeJSON is a field as the log has it. Of its metadata only the comment is for everyone who may know of the column.
func typeJSON(f deltalog.Field) string {
	holder := deltalog.Type{Kind: deltalog.Struct, Fields: []deltalog.Field{f}}.Clone()
	keepComments(&holder)
	var parsed struct {
		Fields []json.RawMessage `json:"fields"`
	}
	if json.Unmarshal([]byte(deltalog.Schema{Fields: holder.Fields}.String()), &parsed) != nil {
		return ""
	}
	return string(parsed.Fields[0])
}

func keepComments(t *deltalog.Type) {
	if t == nil {
		return
	}
	keepComments(t.Key)
	keepComments(t.Element)
	for i := range t.Fields {
		maps.DeleteFunc(t.Fields[i].Metadata, func(key string, _ json.RawMessage) bool { return key != "comment" })
		keepComments(&t.Fields[i].Type)
	}
}
