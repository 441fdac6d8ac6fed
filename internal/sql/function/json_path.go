package function

import (
	"encoding/json"
	"strconv"
	"strings"

	"deltad/internal/memo"
	"deltad/internal/sql/document"
	"deltad/internal/sql/jsonpath"
)

var parsePath = memo.Of(jsonpath.Parse)

// searcher makes a call on a document, a path, its variables and whether it is silent.
func searcher(answer func(*document.Query) (string, bool, error)) func(args ...string) string {
	return inGo(func(args []string) (string, bool, error) {
		path, err := parsePath(args[1])
		if err != nil {
			return "", false, err
		}
		return answer(&document.Query{Path: path, Root: document.Of(args[0]), Vars: document.Of(args[2]), Silent: args[3] == "true"})
	})
}

func pathTest(test func(*document.Query) (holds, known bool, err error)) func(args ...string) string {
	return searcher(func(q *document.Query) (string, bool, error) {
		holds, known, err := test(q)
		return strconv.FormatBool(holds), known, err
	})
}

// pathItems makes the template of a function of all that a path yields.
func pathItems(result func(items []string) (string, bool)) string {
	return searcher(func(q *document.Query) (string, bool, error) {
		found, _, err := q.All()
		items := make([]string, len(found))
		for i, d := range found {
			items[i] = string(d)
		}
		text, ok := result(items)
		return text, ok, err
	})("$1", "$2", "$3", "$4")
}

func pathFunction(name, result, template, doc string) *entry {
	return fn(name, "jsonb, jsonpath, jsonb={}, bool=false -> "+result, template, "", doc).named("target path vars silent")
}

func jsonPaths() []*entry {
	exists, match := pathTest((*document.Query).Exists), pathTest((*document.Query).Match)
	array := pathItems(func(items []string) (string, bool) { return "[" + strings.Join(items, ", ") + "]", true })
	first := pathItems(func(items []string) (string, bool) { return append(items, "")[0], len(items) > 0 })
	return []*entry{
		fn("@?", "jsonb, jsonpath -> bool", exists("$1", "$2", "'{}'", "true"), "", "Whether a path yields anything; NULL where it fails."),
		fn("@@", "jsonb, jsonpath -> bool", match("$1", "$2", "'{}'", "true"), "", "The value of a path that is a predicate; NULL where it fails."),
		pathFunction("jsonb_path_exists", "bool", exists("$1", "$2", "$3", "$4"), "As @?, with an object of variables. It fails unless the last argument, silent, is true."),
		pathFunction("jsonb_path_match", "bool", match("$1", "$2", "$3", "$4"), "As @@, likewise."),
		pathFunction("jsonb_path_query_array", "jsonb", array, "All that a path yields, as an array."),
		pathFunction("jsonb_path_query_first", "jsonb", first, "The first of that, or NULL."),
	}
}

func jsonPathSets() []*entry {
	list := pathItems(func(items []string) (string, bool) {
		text, err := json.Marshal(items)
		return string(text), err == nil
	})
	return []*entry{pathFunction("jsonb_path_query", "jsonb[]", "from_json("+list+`, '["VARCHAR"]')`, "All that a path yields.")}
}
