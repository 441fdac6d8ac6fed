package function

import (
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const negativeLength = "negative substring length not allowed"

func stringFunctions() []*entry {
	const (
		strictConcat = "CASE WHEN list_count([$*]) = len([$*]) THEN concat($*) END"
		// start is where Spark's position $2 lies; a negative one counts from the end.
		start = "(CASE WHEN $2 < 0 THEN length($1) + $2 + 1 ELSE greatest($2, 1) + 0 * $2 END)"
		// A word starts after anything but a letter or digit in PostgreSQL, and after a blank in Spark.
		words = "CASE WHEN $1 IS NOT NULL THEN coalesce(list_aggr(list_transform(regexp_extract_all($1, '%s'), " +
			"lambda w: upper(left(w, 1)) || lower(substr(w, 2))), 'string_agg', ''), '') END"
		sparkPart = "substring($1, greatest($2, 1), $3 + least($2 - 1, 0) + 0 * $2)"
	)
	negative := duckdb.Fail(sqlerr.SubstringError, negativeLength)
	return []*entry{
		fn("||", "str, str -> text", "$1 || $2", "$1 || $2", "Joins strings; NULL if either is.").grows().computedBy(eval.Join),
		fn("||", "binary, binary -> binary", "$1 || $2", "$1 || $2", "").grows(),
		fn("concat", "str... -> text", same, "concat_ws('', $*)", "Joins strings, skipping NULLs.").postgres().with(shortBooleans).grows().computedBy(eval.Concat),
		fn("concat", "str... -> text", strictConcat, same, "Joins strings; NULL if any is.").sparkOnly().with(chain).grows().computedBy(eval.Join),
		fn("concat_ws", "text, str... -> text", same, same, "Joins strings with a separator, skipping NULLs.").with(joinedParts).grows(),
		fn("concat_ws", "text, text[] -> text", joinArray("$2", "$1"), same, "").with(joinedParts).grows(),
		fn("length char_length character_length len", "text -> int", same, same, "Number of characters.").computedBy(eval.Length),
		fn("length octet_length len", "binary -> int", "octet_length($1)", same, "Number of bytes."),
		fn("octet_length", "text -> int", "strlen($1)", same, "").with(func(c *call) error { c.padded(0); return nil }),
		fn("bit_length", "text -> int", same, same, "Number of bits."),
		fn("lower lcase", "text -> text", same, same, "Lower case.").with(fullCase(lowerInGo)).computedBy(eval.Lower),
		fn("upper ucase", "text -> text", same, same, "Upper case.").with(fullCase(upperInGo)).computedBy(eval.Upper),
		fn("initcap", "text -> text", strings.Replace(words, "%s", `[\pL\pN]+|[^\pL\pN]+`, 1), "", "Capitalises each run of letters and digits.").postgres(),
		fn("initcap", "text -> text", strings.Replace(words, "%s", `[^ ]+| +`, 1), same, "Capitalises each word between blanks.").sparkOnly().with(fullCase(titleInGo)),
		fn("substring substr", "str, int -> text", "substr($1, CASE WHEN $2 < 1 THEN 1 ELSE $2 END)", "substring($1, greatest($2, 1) + 0 * $2)",
			"The characters from a position on; the first is 1.").postgres().with(plainSubstring),
		fn("substring substr", "str, int, int -> text", guard("$3 < 0", negative, clipped("$2")),
			sparkPart, "So many characters from a position.").postgres().
			inQuery(guard("$3 < 0", spark.Fail(sqlerr.SubstringError, negativeLength), sparkPart)).with(plainSubstring),
		fn("substring substr", "str, int, int=2147483647 -> text", clipped(start), same, "A negative position counts from the end.").sparkOnly().with(plainSubstring),
		fn("left", "str, int -> text", same, "left($1, if($2 < 0, length($1) + $2, $2))", "The first n characters, or all but the last -n.").postgres().with(plainCount),
		fn("right", "str, int -> text", same, "right($1, if($2 < 0, length($1) + $2, $2))", "The last n characters, or all but the first -n.").postgres().with(plainCount),
		fn("left", "str, int -> text", "left($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)", same, "The first n characters.").sparkOnly(),
		fn("right", "str, int -> text", "right($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)", same, "The last n characters.").sparkOnly(),
		fn("trim btrim", "text -> text", "trim($1, ' ')", same, "Removes blanks, or the given characters, from both ends.").computedBy(eval.Trim),
		fn("btrim", "text, text -> text", "trim($1, $2)", same, ""),
		fn("ltrim", "text -> text", "ltrim($1, ' ')", same, "Removes blanks, or the given characters, from the start.").computedBy(eval.TrimLeft),
		fn("ltrim", "text, text -> text", same, "TRIM(LEADING $2 FROM $1)", ""),
		fn("rtrim", "text -> text", "rtrim($1, ' ')", same, "Removes blanks, or the given characters, from the end.").computedBy(eval.TrimRight),
		fn("rtrim", "text, text -> text", same, "TRIM(TRAILING $2 FROM $1)", ""),
		fn("lpad", "str, int, str=' ' -> text", pad("lpad"), same, "Fills on the left, or cuts, to a length.").grows(),
		fn("rpad", "str, int, str=' ' -> text", pad("rpad"), same, "Fills on the right, or cuts, to a length.").grows(),
		fn("replace", "text, text, text='' -> text", "replace($1, $2, $3)", same, "Replaces every occurrence.").with(replaceText),
		fn("translate", "text, text, text -> text", same, same, "Replaces characters one for one.").grows(),
		fn("overlay", "text, text, int -> text", guard("$3 < 1", negative, "left($1, $3 - 1) || $2 || substr($1, $3 + length($2))"), same, "Writes a string over another from a position.").with(sparkOverlay).grows(),
		fn("overlay", "text, text, int, int -> text", guard("$3 < 1", negative, "left($1, $3 - 1) || $2 || substr($1, greatest($3 + $4, 1) + 0 * $4)"), same, "").with(sparkOverlay).grows(),
		fn("reverse", "text -> text", guard("strlen($1) = length($1)", "reverse($1)", inGo(routine.Reverse)("$1")), same, "The characters backwards."),
		fn("repeat", "text, int -> text", repeatedText("$1", "$2"), same, "A string so many times."),
		fn("space", "int -> text", repeatedText("' '", "$1"), same, "So many blanks."),
		fn("instr strpos", "text, text -> int", same, same, "Position of the second string in the first, or 0."),
		fn("locate position charindex", "text, text -> int", "instr($2, $1)", same, "Position of the first string in the second, or 0."),
		fn("contains", "text, text -> bool", same, same, "Whether the first string holds the second."),
		fn("startswith starts_with ^@", "text, text -> bool", "starts_with($1, $2)", same, "Whether the first string starts with the second."),
		fn("endswith", "text, text -> bool", "ends_with($1, $2)", same, "Whether the first string ends with the second."),
		fn("split_part", "text, text, int -> text", guard("$3 = 0", duckdb.Fail(sqlerr.InvalidParameterValue, "field position must not be zero"),
			"CASE WHEN $1 || $2 IS NOT NULL AND $3 IS NOT NULL THEN coalesce(list_extract("+splitText+", $3), '') END"), same, "The nth field between delimiters."),
		fn("string_to_array", "text, text -> text[]", splitWhole, "", "Splits at a delimiter."),
		fn("string_to_array", "text, text, text -> text[]", splitWithNulls, "", "The same, with NULL for the parts that equal a third argument."),
		fn("locate position charindex", "text, text, int -> int", "CASE WHEN $3 < 1 OR instr(substr($2, $3), $1) = 0 THEN 0 ELSE instr(substr($2, $3), $1) + $3 - 1 END", same, "The same from a position on."),
		fn("substring_index", "text, text, int -> text", "CASE WHEN $2 = '' OR $3 = 0 THEN left($1, 0) ELSE array_to_string(CASE WHEN $3 > 0 THEN string_split($1, $2)[1:$3] ELSE string_split($1, $2)[greatest($3, -len(string_split($1, $2))) + 0 * $3:] END, $2) END", same, "What comes before the nth delimiter, or after the nth from the end."),
		fn("find_in_set", "text, text -> int", "CASE WHEN $1 || $2 IS NOT NULL THEN coalesce(list_position(string_split($2, ','), $1), 0) END", same, "Position in a list with commas, or 0."),
		fn("mask", "text, text=X, text=x, text=n, text=null -> text", mask, same, "Replaces capitals, small letters, digits and the rest; NULL keeps them.").grows().named("str upperchar lowerchar digitchar otherchar"),
		fn("soundex", "text -> text", inGo(routine.Soundex)("$1"), same, "The Soundex code."),
		fn("normalize", "text -> text", "nfc_normalize($1)", "", "Unicode's normal form C."),
		fn("normalize", "text, text -> text", inGo(routine.Normalize)("$1", "$2"), "", "The form NFC, NFD, NFKC or NFKD."),
		fn("^@", "text, text -> bool", "starts_with($1, $2)", "startswith($1, $2)", "Whether the first string starts with the second."),
		fn("ascii", "text -> int", same, same, "Code point of the first character."),
		fn("chr char", "int -> text", guard("$1 = 0", duckdb.Fail(sqlerr.ProgramLimitExceeded, "null character not permitted"), "chr($1)"), "", "The character of a code point.").postgres(),
		fn("chr char", "bigint -> text", "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END", same, "").sparkOnly(),
		fn("levenshtein", "text, text -> int", editDistance, same, "Edit distance, of texts whose lengths multiply to at most a billion."),
		fn("md5", "text -> text", same, same, "MD5 digest in hexadecimal."),
		fn("md5", "binary -> text", same, same, ""),
		fn("sha1 sha", "text -> text", same, same, "SHA-1 digest in hexadecimal."),
		fn("hex", "text -> text", same, same, "Upper-case hexadecimal.").grows(),
		fn("hex", "binary -> text", same, same, "").grows(),
		fn("hex", "bigint -> text", same, same, ""),
		fn("unhex", "text -> binary", "invoke(lambda s: try(unhex(s)), $1)", same, "The bytes of hexadecimal text, or NULL."),
		fn("to_hex", "int -> text", "lower(hex(CAST($1 AS BIGINT) & 4294967295))", "", "Lower-case hexadecimal."),
		fn("to_hex", "bigint -> text", "lower(hex($1))", "", ""),
		fn("hashtext", "text -> int", inGo(routine.HashText)("$1"), "", "PostgreSQL's hash, as for a lock's key."),
		fn("uuid", "-> text", same, same, "A random UUID.").volatile().computedBy(eval.RandomUUID),
		fn("gen_random_uuid uuid_generate_v4", "-> uuid", "uuid()", "uuid()", "A random UUID.").volatile().computedBy(eval.RandomUUID),
	}
}

const (
	splitText      = "CASE WHEN $2 = '' THEN [$1] ELSE string_split($1, $2) END"
	splitWhole     = "CASE WHEN $1 IS NULL THEN NULL WHEN $1 = '' THEN [] WHEN $2 IS NULL THEN string_split($1, '') ELSE " + splitText + " END"
	splitWithNulls = "list_transform(" + splitWhole + ", lambda s: nullif(s, $3))"
	mask           = "array_to_string(list_transform(string_split($1, ''), lambda s: coalesce(CASE WHEN s = '' THEN s WHEN regexp_matches(s, '\\p{Lu}') THEN $2 " +
		"WHEN regexp_matches(s, '\\p{Ll}') THEN $3 WHEN regexp_matches(s, '\\p{Nd}') THEN $4 ELSE $5 END, s)), '')"
)

// clipped takes $3 characters from a position that may lie before the first.
func clipped(from string) string {
	const one = "CAST(1 AS BIGINT)"
	return "CASE WHEN " + from + " + CAST($3 AS BIGINT) IS NOT NULL THEN substr($1, greatest(" + from + ", 1), greatest($3 + least(" + from + " - " + one + ", 0), 0)) END"
}

func joinArray(array, separator string) string {
	parts := "list_filter(" + fitting("(list_count("+array+") - 1) * strlen("+separator+")", array) + ", lambda s: s IS NOT NULL)"
	return "CASE WHEN " + array + " IS NOT NULL AND " + separator + " IS NOT NULL THEN coalesce(list_aggr(list_transform(" + parts +
		", lambda s, i: CASE WHEN i = 1 THEN s ELSE " + separator + " || s END), 'string_agg', ''), '') END"
}

// plainSubstring drops the care for odd positions where the constants show none, as all dialects then agree.
func plainSubstring(c *call) error {
	for i := 1; i < len(c.Args); i++ {
		if v, ok := c.known(i); !ok || v.Int < 1 {
			return nil
		}
	}
	c.DuckDB, c.SparkQuery, c.Spark = "substr($*)", "", "substring("+places(len(c.given), ", ", len(c.Args))+")"
	return nil
}

func plainCount(c *call) error {
	if v, ok := c.known(1); ok && v.Int >= 0 {
		c.Spark = c.Name + "($*)"
	}
	return nil
}

// chain joins few strings by the operator, which needs each only once.
func chain(c *call) error {
	if len(c.Args) < 10 {
		c.respell(places(len(c.Args), " || ", 0))
	}
	return nil
}

// shortBooleans writes t and f, as PostgreSQL's output function does and its cast does not.
func shortBooleans(c *call) (err error) {
	for i, arg := range c.given {
		c.padded(i)
		if arg.Type().Kind == types.Bool && !c.spark() && err == nil {
			c.Args[i], err = c.env.Call("left", c.Args[i], constOf(types.IntValue(1)))
		}
	}
	return err
}

// padded undoes the conversion of a CHAR argument to text, for the functions that see its blanks.
func (c *call) padded(i int) {
	if c.given[i].Type().Kind == types.Char {
		c.Args[i] = c.given[i]
	}
}
