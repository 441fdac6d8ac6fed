// Package config reads the server's settings from flags, DELTAD_* variables and a YAML file, in that order of
// precedence, and validates them once.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/env/v2"
	"github.com/knadh/koanf/providers/file"
	"github.com/knadh/koanf/providers/posflag"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"deltad/internal/cluster"
	"deltad/objectstore"
)

// Config holds valid settings.
type Config struct {
	Listen         string
	Warehouse      string
	AllowLocations []string
	Stores         []objectstore.Access
	Scratch        string
	CacheSize      int64 // in bytes
	Dialect        string
	Spark          string // a connection string, or empty
	MemoryLimit    int64  // in bytes; zero leaves it to the engine
	NoScheduler    bool
	LogLevel       zapcore.Level
	Access         Access
	Limits         Limits
	Monitoring     Monitoring
}

// written holds the settings as the user wrote them.
type written struct {
	Listen         string   `koanf:"listen"`
	Warehouse      string   `koanf:"warehouse"`
	AllowLocations []string `koanf:"allow-location"`
	Scratch        string   `koanf:"scratch"`
	CacheSize      string   `koanf:"cache-size"`
	S3Endpoint     string   `koanf:"s3-endpoint"`
	S3Region       string   `koanf:"s3-region"`
	S3PathStyle    string   `koanf:"s3-path-style"`
	AzureAccount   string   `koanf:"azure-account"`
	AzureEndpoint  string   `koanf:"azure-endpoint"`
	GCSEndpoint    string   `koanf:"gcs-endpoint"`
	Dialect        string   `koanf:"dialect"`
	Spark          string   `koanf:"spark"`
	MemoryLimit    string   `koanf:"memory-limit"`
	Scheduler      string   `koanf:"scheduler"`
	LogLevel       string   `koanf:"log-level"`
}

const (
	envPrefix      = "DELTAD_"
	fileFlag       = "config"
	minMemoryLimit = 64_000_000
)

// Flags returns a flag, with its default, for each setting. A setting has the same name in the file.
func Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	flags.String("listen", "127.0.0.1:5433", "`address` to listen on, loopback until there are users; port 0 picks a free one")
	accessFlags(flags)
	limitFlags(flags)
	monitoringFlags(flags)
	flags.String("warehouse", "./warehouse", "`folder` or URL of the catalog and the managed tables")
	flags.StringArray("allow-location", nil, "`folder` or URL under which external tables and files to load may lie; may be repeated")
	flags.String("scratch", "", "local `folder` for uncommitted files, spills and the file cache (default in a local warehouse, else in the user's cache)")
	flags.String("cache-size", "20GiB", "`size` of the local copies of files in buckets")
	flags.String("s3-endpoint", "", "`URL` of an S3-compatible store")
	flags.String("s3-region", "", "`region` of the S3 buckets (default as the AWS SDK finds it, or as S3 tells)")
	flags.String("s3-path-style", "", "true to put the bucket in the path, false in the host (default true with an endpoint)")
	flags.String("azure-account", "", "storage `account` that az:// means")
	flags.String("azure-endpoint", "", "`URL` of that account's Blob service, if it is not Azure's own")
	flags.String("gcs-endpoint", "", "`URL` of Google Cloud Storage, if it is not Google's own")
	flags.String("dialect", "postgres", "whose meaning SQL has where they clash: postgres or spark")
	flags.String("spark", "", "`URL` of a Spark Connect server, such as sc://host:15002, for sessions that SET deltad.engine = 'spark'")
	flags.String("memory-limit", "", "`size` of the query engine's memory, such as 2GB (default 80% of the machine's)")
	flags.String("scheduler", "on", "off to leave schedules and jobs to other servers")
	flags.String("log-level", "info", "debug, info, warn or error")
	flags.String(fileFlag, "", "YAML `file` of settings")
	return flags
}

// Load gathers the settings, given the parsed result of Flags.
func Load(flags *pflag.FlagSet) (Config, error) {
	k := koanf.New(".")
	if path := cmp.Or(flags.Lookup(fileFlag).Value.String(), os.Getenv(envPrefix+"CONFIG")); path != "" {
		if err := loadFile(k, path, flags); err != nil {
			return Config{}, fmt.Errorf("configuration file %s: %w", path, err)
		}
	}
	variables := env.Provider(".", env.Opt{Prefix: envPrefix, TransformFunc: func(variable, value string) (string, any) {
		flag := flags.Lookup(strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, envPrefix)), "_", "-"))
		switch {
		case flag == nil || value == "":
			return "", nil
		case flag.Value.Type() == "stringArray":
			return flag.Name, strings.Split(value, ",")
		}
		return flag.Name, value
	}})
	var w written
	if err := errors.Join(k.Load(variables, nil), k.Load(posflag.Provider(flags, ".", k), nil), k.Unmarshal("", &w)); err != nil {
		return Config{}, fmt.Errorf("settings: %w", err)
	}
	if err := w.refuseCredentials(); err != nil {
		return Config{}, err
	}
	c, err := w.validate()
	var accessErr, limitsErr, monitoringErr, storesErr error
	c.Access, accessErr = readAccess(k)
	c.Limits, limitsErr = readLimits(k)
	c.Monitoring, monitoringErr = readMonitoring(k)
	c.Stores, storesErr = w.stores(k)
	return c, errors.Join(err, accessErr, limitsErr, monitoringErr, storesErr)
}

func loadFile(k *koanf.Koanf, path string, flags *pflag.FlagSet) error {
	if err := k.Load(file.Provider(path), yaml.Parser()); err != nil {
		return withoutContent(err)
	}
	names := []string{storesKey, passwordKey}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != fileFlag {
			names = append(names, flag.Name)
		}
	})
	for _, key := range k.Keys() {
		if !slices.Contains(names, key) {
			return unknownSetting(key, names)
		}
	}
	return nil
}

func (w written) validate() (Config, error) {
	var problems []error
	check := func(ok bool, name, value, allowed string) {
		if !ok {
			problems = append(problems, fmt.Errorf("invalid %s %q: %s", name, value, allowed))
		}
	}
	oneOf := func(name, value string, allowed ...string) {
		check(slices.Contains(allowed, value), name, value, "use one of "+strings.Join(allowed, ", "))
	}
	c := Config{Listen: w.Listen, Warehouse: w.Warehouse, AllowLocations: w.AllowLocations, Scratch: w.Scratch, Dialect: w.Dialect, Spark: w.Spark}

	_, port, _ := net.SplitHostPort(w.Listen)
	_, err := strconv.ParseUint(port, 10, 16)
	check(err == nil, "listen", w.Listen, "use HOST:PORT, such as 127.0.0.1:5433")
	check(w.Warehouse != "", "warehouse", w.Warehouse, "name a folder")
	check(!slices.Contains(w.AllowLocations, ""), "allow-location", "", "name a folder")
	oneOf("dialect", w.Dialect, "postgres", "spark")
	oneOf("scheduler", w.Scheduler, "on", "off")
	c.NoScheduler = w.Scheduler == "off"
	oneOf("log-level", w.LogLevel, "debug", "info", "warn", "error")
	c.LogLevel, _ = zapcore.ParseLevel(w.LogLevel)
	size, err := humanize.ParseBytes(w.CacheSize)
	check(err == nil && size > 0 && size <= math.MaxInt64, "cache-size", w.CacheSize, "use a size such as 500MB or 20GiB")
	c.CacheSize = int64(size)
	check(objectstore.IsLocal(w.Scratch), "scratch", w.Scratch, "name a local folder")
	if w.MemoryLimit != "" {
		size, err := humanize.ParseBytes(w.MemoryLimit)
		check(err == nil && size >= minMemoryLimit && size <= math.MaxInt64, "memory-limit", w.MemoryLimit, "use a size of at least 64MB, such as 512MiB or 2GB")
		c.MemoryLimit = int64(size)
	}
	if _, err := cluster.ParseRemote(w.Spark); err != nil && w.Spark != "" {
		problems = append(problems, fmt.Errorf("invalid spark: %w", err)) // not the value, which may hold a token
	}
	return c, errors.Join(problems...)
}
