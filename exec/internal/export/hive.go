package export

import (
	"fmt"
	"net/url"
	"strings"

	"deltad/internal/sql/duckdb"
)

// nullFolder is the value in the name of a folder that stands for NULL.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// folderOf returns the path of a partition. Values that lack duckdb.PartitionMark are NULL.
func (r *request) folderOf(values []string) string {
	names := make([]string, len(values))
	for n, marked := range values {
		text := nullFolder
		if value, ok := strings.CutPrefix(marked, duckdb.PartitionMark); ok {
			text = escape(value)
		}
		names[n] = escape(r.Columns[r.Partitions[n]].Name) + "=" + text
	}
	return strings.Join(names, "/")
}

// folderOfEngine is folderOf for the path that the engine gave the partition.
func (r *request) folderOfEngine(path string) (_ string, err error) {
	values := strings.Split(path, "/")
	for i, name := range values {
		_, text, _ := strings.Cut(name, "=")
		if values[i], err = url.PathUnescape(text); err != nil {
			return "", err
		}
	}
	return r.folderOf(values), nil
}

// escape writes a name or a value as Hive does. It also disguises the words that readers take for NULL, a first dot,
// which would hide the folder, and a last one, which Azure would drop.
func escape(text string) string {
	var out strings.Builder
	spellsNull := text == nullFolder || strings.EqualFold(text, "null")
	for i, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 || i == 0 && spellsNull || c == '.' && (i == 0 || i == len(text)-1) {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
