package function

import (
	"slices"

	"github.com/google/uuid"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/types"
)

var cryptoFunctions = func() []*entry {
	digest, named := inGo(routine.Digest), inGo(routine.NamedUUID)
	plain, keyed := "unhex("+digest("$2", "hex($1)")+")", "unhex("+digest("$3", "hex($1)", "hex($2)")+")"
	fixed := func(name string, id uuid.UUID, doc string) *entry {
		return fn(name, "-> uuid", "'"+id.String()+"'", "'"+id.String()+"'", doc)
	}
	return []*entry{
		fn("digest", "text, text -> binary", plain, "", "The digest by md5, sha1, sha224, sha256, sha384 or sha512."),
		fn("digest", "binary, text -> binary", plain, "", ""),
		fn("hmac", "text, text, text -> binary", keyed, "", "The HMAC of data with a key, by one of these."),
		fn("hmac", "binary, binary, text -> binary", keyed, "", ""),
		fn("gen_random_bytes", "int -> binary", "unhex("+duckdb.VolatileInGo(routine.RandomBytes)(asVarchar("$1"))+")", "", "Up to 1024 random bytes, fit for keys.").volatile(),
		fn("uuid_generate_v1 uuid_generate_v1mc", "-> uuid", duckdb.VolatileInGo(routine.TimeUUID)(), "", "A UUID of the time and a random node.").volatile(),
		fn("uuid_generate_v3", "uuid, text -> uuid", named("3", "$1", "$2"), "", "The UUID of a name in a namespace, by MD5."),
		fn("uuid_generate_v5", "uuid, text -> uuid", named("5", "$1", "$2"), "", "The same, by SHA-1."),
		fixed("uuid_nil", uuid.Nil, "The UUID of zeros."),
		fixed("uuid_ns_dns", uuid.NameSpaceDNS, "The namespace of host names."),
		fixed("uuid_ns_url", uuid.NameSpaceURL, "The namespace of URLs."),
		fixed("uuid_ns_oid", uuid.NameSpaceOID, "The namespace of ISO's object identifiers."),
		fixed("uuid_ns_x500", uuid.NameSpaceX500, "The namespace of X.500 names."),
	}
}()

// OfExtension reports whether one of PostgreSQL's extensions has a function of a name.
func OfExtension(name string) bool {
	_, ofCitext := flagPlaces[name]
	return ofCitext || slices.Contains([]string{ResetStatements, "gen_random_uuid", "uuid_generate_v4", "strpos", "replace", "split_part", "translate", "min", "max"}, name) ||
		slices.ContainsFunc(cryptoFunctions, func(e *entry) bool { return slices.Contains(e.names, name) })
}

func citextFunctions() []*entry {
	const literally = `regexp_escape($2)`
	return []*entry{
		fn("strpos", "citext, citext -> int", "strpos(lower($1), lower($2))", "", "As for text, but ignoring case. So do LIKE, ~ and the regexp functions."),
		fn("replace", "citext, citext, citext -> text", "regexp_replace($1, "+literally+`, replace($3, '\', '\\'), 'gi')`, "", "").grows(),
		fn("split_part", "citext, citext, int -> text", "CASE WHEN $3 > 0 THEN list_extract(string_split_regex($1, '(?i)' || "+literally+"), $3) END", "", ""),
		fn("translate", "citext, citext, text -> text", "translate(translate($1, lower($2), $3), upper($2), $3)", "", ""),
	}
}

// flagPlaces tells which argument of a function of regular expressions holds its flags.
var flagPlaces = map[string]int{"regexp_match": 2, "regexp_matches": 2, "regexp_split_to_array": 2, "regexp_split_to_table": 2, "regexp_replace": 3}

// caseless returns the call that matches a pattern without regard to case, if the text is a CITEXT.
func (env *Env) caseless(name string, args []plan.Expr) (_ string, _ []plan.Expr, err error) {
	if len(args) < 2 || args[0].Type().Kind != types.Citext {
		return name, args, nil
	}
	place, hasFlags := flagPlaces[name]
	switch pattern := args[1].Type(); {
	case name == "~~", name == "~":
		return name + "*", args, nil
	case !hasFlags, pattern.Kind != types.Citext && !coerce.Untyped(pattern):
	case len(args) == place:
		args = append(slices.Clone(args), textConst("i"))
	case len(args) == place+1 && !args[place].Type().IsNumeric(): // a later c still wins
		args = slices.Clone(args)
		if flags, ok := args[place].(*plan.Const); !ok {
			args[place], err = env.Call("||", textConst("i"), args[place])
		} else if !flags.Value.Null {
			args[place] = textConst("i" + flags.Value.Text)
		}
	}
	return name, args, err
}
