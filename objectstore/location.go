package objectstore

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// Resolve turns a user's path or file: URI into the one location that all its spellings share:
// absolute, clean and free of symbolic links. The location need not exist.
func Resolve(text string) (string, error) {
	local := text
	if scheme := Scheme(text); scheme == "file" {
		var ok bool
		if local, ok = FilePath(text); !ok {
			return "", fmt.Errorf("%w %q: it names another host", ErrInvalidLocation, text)
		}
		if decoded, err := url.PathUnescape(local); err == nil {
			local = decoded
		}
	} else if scheme != "" {
		return "", unsupported(text)
	}
	if local == "" || strings.ContainsRune(local, 0) {
		return "", fmt.Errorf("%w %q", ErrInvalidLocation, text)
	}
	if !filepath.IsAbs(local) {
		cwd, err := filepath.Abs(".")
		if err != nil {
			return "", err
		}
		local = cwd + "/" + local
	}
	// One name at a time, because ".." after a link leaves the link's target.
	resolved := "/"
	for name := range strings.SplitSeq(local, "/") {
		next := filepath.Join(resolved, name)
		target := next
		info, err := os.Lstat(next)
		if err == nil && info.Mode()&os.ModeSymlink != 0 {
			target, err = filepath.EvalSymlinks(next)
		}
		switch {
		case err == nil:
			resolved = target
		case errors.Is(err, ErrNotExist) && !isLink(next):
			resolved = next
		case errors.Is(err, syscall.EACCES):
			return "", fmt.Errorf("resolve %q: %w", text, err)
		default:
			return "", fmt.Errorf("%w %q: %w", ErrInvalidLocation, text, err)
		}
	}
	return resolved, nil
}

// Scheme returns the lower-case scheme of a URI such as s3://b/k or file:/a, and "" for a path.
func Scheme(text string) string {
	for i, c := range text {
		switch {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z':
		case i > 0 && (c >= '0' && c <= '9' || c == '+' || c == '-' || c == '.'):
		case i > 0 && strings.HasPrefix(text[i:], ":/"):
			return strings.ToLower(text[:i])
		default:
			return ""
		}
	}
	return ""
}

// FilePath returns the path of a file: URI on this host, without decoding it.
func FilePath(uri string) (string, bool) {
	if Scheme(uri) != "file" {
		return "", false
	}
	rest := uri[len("file:"):]
	if !strings.HasPrefix(rest, "//") {
		return rest, true
	}
	host, p, _ := strings.Cut(rest[2:], "/")
	return "/" + p, host == "" || host == "localhost"
}

// Join appends names to a location.
func Join(location string, names ...string) string {
	prefix := ""
	if scheme := Scheme(location); scheme != "" && strings.HasPrefix(location[len(scheme):], "://") {
		prefix, location = location[:len(scheme)+3], location[len(scheme)+3:]
	}
	return prefix + path.Join(append([]string{location}, names...)...)
}

// Within reports whether child is parent or lies below it. Both must be clean.
func Within(parent, child string) bool {
	_, below := Relative(parent, child)
	return below || parent == child
}

// Relative returns the name of child relative to parent, if it lies below it.
func Relative(parent, child string) (string, bool) {
	rest, ok := strings.CutPrefix(child, strings.TrimSuffix(parent, "/"))
	if !ok || parent == "" || len(rest) < 2 || rest[0] != '/' {
		return "", false
	}
	return rest[1:], true
}

func unsupported(location string) error {
	return fmt.Errorf("%w: scheme %q is not supported: use a local path, s3://, abfss:// or gs://", ErrUnsupported, Scheme(location))
}
