package deltalog

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"deltad/objectstore"
)

const (
	nullPartition = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName keeps a partition's folder within what file systems allow. Values come from the log, so a cut name loses nothing.
	maxFolderName = 240
)

// Locate returns the clean location that a path in the log stands for. It may lie outside the table's folder.
func (s *Snapshot) Locate(path string) string {
	location := s.spelled(path)
	if t := s.table; t.follow != nil && !objectstore.Within(t.location, location) {
		return t.follow(t.location, location)
	}
	return location
}

// spelled is Locate for a file that has not moved.
func (s *Snapshot) spelled(path string) string {
	decoded := decodePath(path)
	if isAbsolute(decoded) {
		return decoded
	}
	return objectstore.Join(s.table.location, decoded)
}

// Locations returns the files that a reader of a needs: the data file, then that of its deletion vector if it has one.
func (s *Snapshot) Locations(a *Add) []string { return s.locations(a.Path, a.DeletionVector) }

func (s *Snapshot) locations(path string, dv *DeletionVector) []string {
	locations := []string{s.Locate(path)}
	if location, ok := s.vectorLocation(dv); ok {
		locations = append(locations, location)
	}
	return locations
}

// decodePath turns a URI into a clean location or relative name. Text that is not validly escaped is taken literally.
func decodePath(path string) string {
	if strings.IndexByte(path, '%') < 0 && strings.IndexByte(path, ':') < 0 && strings.IndexByte(path, '/') < 0 {
		return path // a plain name, as most are
	}
	relative := !isAbsolute(path)
	if local, ok := objectstore.FilePath(path); ok {
		path = local
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	if path = objectstore.Join(path); relative && isAbsolute(path) {
		return "./" + path // a folder whose name ends in an escaped colon is not a scheme
	}
	return path
}

// foldLocation returns what is left of a location in any store's listing. Azure drops the final dots of each name,
// and a disk may have its own idea of case and of how letters take their accents.
func foldLocation(location string) string {
	if strings.ContainsFunc(location, func(c rune) bool { return c >= utf8.RuneSelf }) {
		location = norm.NFD.String(cases.Fold().String(norm.NFD.String(location)))
	}
	for strings.Contains(location, "./") {
		location = strings.ReplaceAll(location, "./", "/")
	}
	return strings.ToLower(strings.TrimRight(location, "."))
}

func isAbsolute(path string) bool {
	return strings.HasPrefix(path, "/") || objectstore.Scheme(path) != ""
}

// EncodePath turns a name relative to the table, or a whole location, into a path for the log.
func EncodePath(location string) string {
	var out strings.Builder
	if strings.HasPrefix(location, "/") {
		out.WriteString("file:")
	} else if scheme := objectstore.Scheme(location); scheme != "" && strings.HasPrefix(location[len(scheme):], "://") {
		authority, key, _ := strings.Cut(location[len(scheme)+3:], "/")
		out.WriteString(scheme + "://" + authority)
		location = "/" + key
	}
	whole := out.Len() > 0
	for len(location) > 0 {
		c, size := utf8.DecodeRuneInString(location)
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.ContainsRune("/=-_.~", c) || whole && plainInJava(c) {
			out.WriteString(location[:size])
		} else {
			for _, b := range []byte(location[:size]) {
				fmt.Fprintf(&out, "%%%02X", b)
			}
		}
		location = location[size:]
	}
	return out.String()
}

// plainInJava reports the further characters that Java leaves as they are in a URI's path. Spark matches whole
// locations by their text when it writes deletion vectors, so they must be spelled as it would spell them.
func plainInJava(c rune) bool {
	return strings.ContainsRune("!$&'()*+,:;@", c) || c >= utf8.RuneSelf && c != utf8.RuneError && !unicode.In(c, unicode.Cc, unicode.Z)
}

// NewDataFile returns a name for a data file, relative to the table and not escaped, in the folder of its partition.
// Names rise with time, so that a scan tends to return rows in the order that they were written.
func (s *Snapshot) NewDataFile(values PartitionValues) string {
	return s.newDataFileAt(s.table.location, values)
}

func (s *Snapshot) newDataFileAt(location string, values PartitionValues) string {
	var columns []string
	for _, column := range s.metadata.PartitionColumns {
		columns = append(columns, s.Schema().Find(column).PhysicalName(s.ColumnMapping()))
	}
	// In a bucket polars finds only files whose names are fit for a URL. It would pass over their deletion vectors, though,
	// and an error is better than that.
	return dataFileName(columns, values, !objectstore.IsLocal(location) && !s.HasFeature(featureDeletionVectors))
}

func dataFileName(partitionColumns []string, values PartitionValues, forURL bool) string {
	var name strings.Builder
	for _, column := range partitionColumns {
		value := nullPartition
		if values[column] != "" {
			value = escapeFolder(values[column])
		}
		folder := escapeFolder(column) + "="
		if escaped := escapeForURL(value); forURL && len(folder)+len(escaped) <= maxFolderName {
			value = escaped
		}
		folder += value
		folder = strings.ToValidUTF8(folder[:min(len(folder), maxFolderName)], "")
		if rest, ok := strings.CutSuffix(folder, "."); ok { // which Azure would drop
			folder = rest + "%2E"
		}
		name.WriteString(folder + "/")
	}
	return name.String() + "part-00000-" + uuid.Must(uuid.NewV7()).String() + "-c000.parquet"
}

// escapeFolder escapes the characters that Hive does, and bytes that are not UTF-8.
func escapeFolder(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1 || strings.ContainsRune(`"#%'*/:=?\{[]^`, r) {
			fmt.Fprintf(&out, "%%%02X", text[0])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// escapeForURL escapes what escapeFolder leaves and a URL cannot hold.
func escapeForURL(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if c >= utf8.RuneSelf || strings.IndexByte(" <>`|}", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
