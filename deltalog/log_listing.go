package deltalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"

	"deltad/objectstore"
)

const versionDigits = 20

var (
	multiPartName  = regexp.MustCompile(`^\.checkpoint\.(\d{10})\.(\d{10})\.parquet$`)
	singlePartName = regexp.MustCompile(`^\.checkpoint\.(parquet|[^.]+\.(json|parquet))$`)
)

// logEntry is a file of the log whose name starts with a version.
type logEntry struct {
	objectstore.Object
	version int64
}

// checkpointFiles is a complete checkpoint, without its sidecars.
type checkpointFiles struct {
	version int64
	parts   []objectstore.Object
}

// listing is the content of the log's folder. Each list is in the order of versions.
type listing struct {
	entries     []logEntry
	commits     []logEntry
	checkpoints []checkpointFiles
	others      []objectstore.Object
	// summed holds the versions that have a checksum.
	summed map[int64]bool
}

// list reads the log's folder from a version on.
func (t *Table) list(ctx context.Context, from int64) (*listing, error) {
	return collect(t.store.List(ctx, t.log, listFrom(from)), func(*listing) bool { return false })
}

func listFrom(version int64) (opts objectstore.ListOptions) {
	if version > 0 {
		opts.After = fmt.Sprintf("%020d", version)
	}
	return opts
}

// collect sorts the files of a log by kind. After each commit, which is the last file of its version, it asks whether that is enough.
func collect(objects iter.Seq2[objectstore.Object, error], enough func(*listing) bool) (*listing, error) {
	type partSet struct{ version, total int64 }
	log, parts := &listing{summed: map[int64]bool{}}, map[partSet][]objectstore.Object{}
	for object, err := range objects {
		if err != nil {
			return nil, err
		}
		name := path.Base(object.Location)
		version, err := strconv.ParseUint(name[:min(len(name), versionDigits)], 10, 63)
		if err != nil || len(name) <= versionDigits || name[versionDigits] != '.' {
			log.others = append(log.others, object)
			continue
		}
		entry, suffix := logEntry{object, int64(version)}, name[versionDigits:]
		log.entries = append(log.entries, entry)
		switch {
		case suffix == ".json":
			if log.commits = append(log.commits, entry); enough(log) {
				return log, nil
			}
		case suffix == checksumSuffix:
			log.summed[entry.version] = true
		case object.Size == 0: // a checkpoint that its writer has only begun
		case singlePartName.MatchString(suffix):
			log.checkpoints = append(log.checkpoints, checkpointFiles{entry.version, []objectstore.Object{object}})
		default:
			if match := multiPartName.FindStringSubmatch(suffix); match != nil {
				part, _ := strconv.ParseInt(match[1], 10, 64)
				total, _ := strconv.ParseInt(match[2], 10, 64)
				set := partSet{entry.version, total}
				if part != int64(len(parts[set]))+1 {
					continue
				}
				if parts[set] = append(parts[set], object); part == total {
					log.checkpoints = append(log.checkpoints, checkpointFiles{entry.version, parts[set]})
				}
			}
		}
	}
	return log, nil
}

// newest returns the last version, or -1.
func (l *listing) newest() int64 {
	version := int64(-1)
	if n := len(l.commits); n > 0 {
		version = l.commits[n-1].version
	}
	if n := len(l.checkpoints); n > 0 {
		version = max(version, l.checkpoints[n-1].version)
	}
	return version
}

// earliest returns the first version that can still be built.
func (l *listing) earliest() int64 {
	if _, ok := l.commit(0); ok || len(l.checkpoints) == 0 {
		return 0
	}
	return l.checkpoints[0].version
}

func (l *listing) commitIndex(version int64) (int, bool) {
	return slices.BinarySearchFunc(l.commits, version, func(e logEntry, v int64) int { return cmp.Compare(e.version, v) })
}

func (l *listing) commit(version int64) (logEntry, bool) {
	i, ok := l.commitIndex(version)
	if !ok {
		return logEntry{}, false
	}
	return l.commits[i], true
}

// checkpointFor returns the last checkpoint at or before a version.
func (l *listing) checkpointFor(version int64) (checkpointFiles, bool) {
	for _, c := range slices.Backward(l.checkpoints) {
		if c.version <= version {
			return c, true
		}
	}
	return checkpointFiles{}, false
}

// lastCheckpoint is the content of _last_checkpoint.
type lastCheckpoint struct {
	Version       int64 `json:"version"`
	Size          int64 `json:"size"`
	SizeInBytes   int64 `json:"sizeInBytes"`
	NumOfAddFiles int64 `json:"numOfAddFiles"`
}

func (t *Table) hintLocation() string { return t.log + "/_last_checkpoint" }

// checkpointHint returns where a listing may start. The hint can be absent, damaged or stale, so no failure matters.
func (t *Table) checkpointHint(ctx context.Context) int64 {
	var hint lastCheckpoint
	data, _, err := t.store.Get(ctx, t.hintLocation())
	if err != nil || json.Unmarshal(data, &hint) != nil {
		return 0
	}
	return hint.Version
}

// dropHintChecksum deletes the checksum that Hadoop keeps beside a local file, by which Spark would take a new hint for damaged.
func (t *Table) dropHintChecksum(ctx context.Context) error {
	if !objectstore.IsLocal(t.log) {
		return nil
	}
	return t.store.Delete(ctx, t.log, t.log+"/._last_checkpoint.crc")
}
