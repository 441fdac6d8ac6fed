package function

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/document"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// asList passes an array of text to Go, where pathOf reads it.
func asList(x string) string { return "CAST(to_json(" + x + ") AS VARCHAR)" }

func asVarchar(x string) string { return "CAST(" + x + " AS VARCHAR)" }

func pathOf(list string) (path document.Path) {
	_ = json.Unmarshal([]byte(list), &path) // the engine wrote it
	return path
}

// reader makes the templates that yield a part of the document $1, as a document and as text.
func reader(step string, read func(d document.Doc, step string) (document.Doc, bool)) (part, text string) {
	part = duckdb.InGo(func(args []string) (string, bool, error) {
		d, ok := read(document.Of(args[0]), args[1])
		return string(d), ok, nil
	})("$1", step)
	text = duckdb.InGo(func(args []string) (string, bool, error) {
		d, found := read(document.Of(args[0]), args[1])
		s, ok := d.Text()
		if strings.ContainsRune(s, 0) {
			return "", false, sqlerr.New(sqlerr.UntranslatableCharacter, `unsupported Unicode escape sequence: \u0000 cannot be converted to text`)
		}
		return s, found && ok, nil
	})("$1", step)
	return part, text
}

// tester makes a call of a test of a document.
func tester(test func(d document.Doc, arg string) bool) func(args ...string) string {
	return duckdb.InGo(func(args []string) (string, bool, error) {
		return strconv.FormatBool(test(document.Of(args[0]), args[1])), true, nil
	})
}

// printer makes the template of a function of the document $1 alone.
func printer(f func(document.Doc) (string, error)) string {
	return duckdb.InGo(func(args []string) (string, bool, error) {
		s, err := f(document.Of(args[0]))
		return s, true, err
	})("$1")
}

// changer makes a call that yields jsonb from a document and more arguments.
func changer(change func(d document.Doc, args []string) (document.Doc, error)) func(args ...string) string {
	return duckdb.InGo(func(args []string) (string, bool, error) {
		d, err := change(document.Of(args[0]), args[1:])
		if err == nil {
			d, err = document.Normal(string(d))
		}
		return string(d), true, err
	})
}

var (
	jsonField, jsonFieldText = reader("$2", document.Doc.Field)
	jsonKind                 = printer(func(d document.Doc) (string, error) { return d.Kind(), nil })
)

func jsonFunctions() []*entry {
	element, elementText := reader(asVarchar("$2"), func(d document.Doc, step string) (document.Doc, bool) {
		i, _ := strconv.Atoi(step)
		return d.Element(i)
	})
	own, ownText := reader(asVarchar("$2"), func(d document.Doc, step string) (document.Doc, bool) {
		if i, _ := strconv.Atoi(step); d.Kind() == document.Array || d.Kind() == document.Object {
			return d.Element(i)
		}
		return d, step == "0" || step == "-1" // a scalar is its own only element
	})
	follow := func(d document.Doc, path string) (document.Doc, bool) { return d.At(pathOf(path)) }
	at, atText := reader(asList("$2"), follow)
	extract, extractText := reader(asList("[$+]"), follow)
	subscript, _ := reader(asList("["+asVarchar("$2")+"]"), follow)
	has, contains := tester(document.Doc.Has), tester(func(d document.Doc, part string) bool { return d.Contains(document.Of(part)) })
	// some tells whether Has gives an answer for any of the keys.
	some := func(answer bool) string {
		return "CAST(" + tester(func(d document.Doc, keys string) bool {
			return slices.ContainsFunc(pathOf(keys), func(key *string) bool { return key != nil && d.Has(*key) == answer })
		})("$1", asList("$2")) + " AS BOOLEAN)"
	}
	length := printer(func(d document.Doc) (string, error) {
		return strconv.Itoa(len(slices.Collect(d.Members))), d.Expect(document.Array)
	})
	return []*entry{
		fn("->", "json, text -> json", jsonField, "", "A member of an object.").with(documentType),
		fn("[]", "json, text -> json", "CASE WHEN $2 IS NOT NULL THEN "+subscript+" END", "", "A member, or an element if the text is a number.").with(documentType),
		fn("->", "json, int -> json", element, "", "An element of an array: the first is 0 and the last -1.").with(inTurn(documentType, ofJSONB(own))),
		fn("[]", "json, int -> json", element, "", "").with(inTurn(documentType, ofJSONB("CASE WHEN $2 IS NOT NULL THEN "+subscript+" END"))),
		fn("->>", "json, text -> text", jsonFieldText, "", "A member, as text."),
		fn("->>", "json, int -> text", elementText, "", "An element, as text.").with(ofJSONB(ownText)),
		fn("#>", "json, text[] -> json", at, "", "The value at a path of keys and positions.").with(documentType),
		fn("#>>", "json, text[] -> text", atText, "", "The same, as text."),
		fn("json_extract_path", "json, text... -> json", extract, "", "The value at a path."),
		fn("jsonb_extract_path", "jsonb, text... -> jsonb", extract, "", ""),
		fn("json_extract_path_text", "json, text... -> text", extractText, "", "The same, as text."),
		fn("jsonb_extract_path_text", "jsonb, text... -> text", extractText, "", ""),
		fn("? jsonb_exists", "json, text -> bool", has("$1", "$2"), "", "Whether an object has a key, or an array a string."),
		fn("?| jsonb_exists_any", "json, text[] -> bool", some(true), "", "Whether it has any of them."),
		fn("?& jsonb_exists_all", "json, text[] -> bool", "NOT "+some(false), "", "Whether it has all of them."),
		fn("@> jsonb_contains", "jsonb, jsonb -> bool", contains("$1", "$2"), "", "Whether the first document contains the second."),
		fn("<@ jsonb_contained", "jsonb, jsonb -> bool", contains("$2", "$1"), "", "Whether the second document contains the first."),
		fn("json_typeof jsonb_typeof", "json -> text", jsonKind, "", "The kind of a value."),
		fn("json_array_length jsonb_array_length", "json -> int", length, "", "Number of elements.").postgres(),
		fn("jsonb_pretty", "jsonb -> text", printer(func(d document.Doc) (string, error) { return d.Pretty("\n"), nil }), "", "Indented text."),
	}
}

func jsonChanges() []*entry {
	concat := changer(func(d document.Doc, args []string) (document.Doc, error) { return d.Concat(document.Of(args[0])), nil })
	without := changer(func(d document.Doc, args []string) (document.Doc, error) { return d.Without(pathOf(args[0])) })
	withoutElement := changer(func(d document.Doc, args []string) (document.Doc, error) {
		if err := d.Expect(document.Array); err != nil {
			return "", err
		}
		return d.Change(document.Path{&args[0]}, document.Delete, "")
	})
	withoutPath := changer(func(d document.Doc, args []string) (document.Doc, error) {
		return d.Change(pathOf(args[0]), document.Delete, "")
	})
	put := func(ifTrue, ifFalse document.Action) string {
		return changer(func(d document.Doc, args []string) (document.Doc, error) {
			action := ifFalse
			if args[2] == "true" {
				action = ifTrue
			}
			return d.Change(pathOf(args[0]), action, document.Of(args[1]))
		})("$1", asList("$2"), "$3", asVarchar("$4"))
	}
	setLax := "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL AND $4 IS NOT NULL THEN " +
		changer(setOrTreatNull)("$1", asList("$2"), "coalesce($3, '')", asVarchar("$4"), "coalesce($5, '')") + " END"
	stripped := printer(func(d document.Doc) (string, error) { return string(d.Compact(true)), nil })
	return []*entry{
		fn("|| jsonb_concat", "jsonb, jsonb -> jsonb", concat("$1", "$2"), "", "Merges objects, or joins arrays."),
		fn("- jsonb_delete", "jsonb, text -> jsonb", "CASE WHEN $2 IS NOT NULL THEN "+without("$1", asList("[$2]"))+" END", "", "Without a key, or a string of an array.").postgres(),
		fn("- jsonb_delete", "jsonb, text[] -> jsonb", without("$1", asList("$2")), "", "").postgres(),
		fn("- jsonb_delete", "jsonb, int -> jsonb", withoutElement("$1", asVarchar("$2")), "", "Without the element at a position.").postgres(),
		fn("#- jsonb_delete_path", "jsonb, text[] -> jsonb", withoutPath("$1", asList("$2")), "", "Without the value at a path."),
		fn("jsonb_set", "jsonb, text[], jsonb, bool=true -> jsonb", put(document.Set, document.Replace), "",
			"With a value at a path; with false, only in place of another.").named("jsonb_in path replacement create_if_missing"),
		fn("jsonb_set_lax", "jsonb, text[], jsonb, bool=true, text=use_json_null -> jsonb", setLax, "",
			"The same. For a NULL value the last argument says use_json_null, delete_key, return_target or raise_exception.").
			named("jsonb_in path replacement create_if_missing null_value_treatment"),
		fn("jsonb_insert", "jsonb, text[], jsonb, bool=false -> jsonb", put(document.InsertAfter, document.InsertBefore), "",
			"With a new key, or an element before (with true, after) a position.").named("jsonb_in path replacement insert_after"),
		fn("json_strip_nulls", "json -> json", stripped, "", "Without the members that are null, at any depth."),
		fn("jsonb_strip_nulls", "jsonb -> jsonb", stripped, "", "").with(normalised),
	}
}

// setOrTreatNull is jsonb_set_lax. The empty text stands for NULL.
func setOrTreatNull(d document.Doc, args []string) (document.Doc, error) {
	path, value, action, treatment := pathOf(args[0]), document.Of(args[1]), document.Replace, args[3]
	if args[2] == "true" {
		action = document.Set
	}
	switch {
	case args[1] != "" && treatment != "":
		return d.Change(path, action, value)
	case treatment == "use_json_null":
		return d.Change(path, action, document.Null)
	case treatment == "delete_key":
		return d.Change(path, document.Delete, "")
	case treatment == "return_target":
		return d, nil
	case treatment == "raise_exception":
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return "", invalid(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}

// documentType keeps the kind of document that came in.
func documentType(c *call) error {
	if t := c.given[0].Type(); t.Kind == types.JSONB || t.Kind == types.Variant {
		c.Result = t
	}
	return nil
}

// ofJSONB gives a call another template where its document is jsonb.
func ofJSONB(template string) rule {
	return func(c *call) error {
		if c.given[0].Type().Kind == types.JSONB {
			c.DuckDB = template
		}
		return nil
	}
}

// normalised makes jsonb of the JSON that a call yields.
func normalised(c *call) (err error) {
	c.Result = types.Of(types.JSON)
	c.Expr, err = c.env.Implicit(c.Expr, types.Of(types.JSONB))
	return err
}
