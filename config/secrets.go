package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// A slip can put a secret where it does not belong. The errors here say where the slip is without repeating it.

var (
	yamlLine    = regexp.MustCompile(`line \d+`)
	plainName   = regexp.MustCompile(`^[\w-]*`)
	credentials = regexp.MustCompile(`(?i)^\w+://([^/]*:.*@|.*[?&](sig|x-amz-[\w-]+)=)`)
)

// readSecret leaves the path out of its error, since it may be the secret itself.
func readSecret(name, path string) ([]byte, error) {
	content, err := os.ReadFile(path) //nolint:gosec // the operator names it
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("invalid %s: name a file that the server can read (%w)", name, failure.Err)
	}
	return content, err
}

// withoutContent keeps only the line of a YAML error: its words may quote the file.
func withoutContent(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	problem := "not valid YAML"
	if line := yamlLine.FindString(err.Error()); line != "" {
		problem += " near " + line
	}
	return errors.New(problem + ": write each setting once, as name: value, and put values with punctuation in quotes")
}

// unknownSetting cuts the key short, since "name:value" without a blank is all key.
func unknownSetting(key string, names []string) error {
	if name := plainName.FindString(key); name != key {
		key = name + "..."
	}
	return fmt.Errorf("unknown setting %q: the settings are %s", key, strings.Join(names, ", "))
}

// refuseCredentials checks the settings that may be URLs, which errors and logs repeat.
func (w written) refuseCredentials() error {
	for name, urls := range map[string][]string{"warehouse": {w.Warehouse}, "scratch": {w.Scratch}, "allow-location": w.AllowLocations} {
		for _, url := range urls {
			if credentials.MatchString(url) {
				return fmt.Errorf("invalid %s: use a URL without credentials, and give them under stores", name)
			}
		}
	}
	return nil
}
