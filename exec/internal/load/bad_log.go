package load

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"os"
	"regexp"

	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/datafile"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// badRecord is a line of a file under badRecordsPath. That about a whole file has no record.
type badRecord struct {
	Path   string  `json:"path"`
	Record *string `json:"record,omitempty"`
	Reason string  `json:"reason"`
}

// badLogName is the end of the name of each file under badRecordsPath.
var badLogName = regexp.MustCompile(`/\d{8}T\d{6}/bad_(records|files)/part-[0-9a-f]{32}\.json$`)

// badLog writes a file under badRecordsPath for each file that has bad data. Its name comes from its content and its
// source's time, so a load that is tried again does not report a row twice.
type badLog struct {
	ex     *run.Execution
	folder string

	// scratch has the lines about source so far, and sum their hash.
	scratch *os.File
	out     *bufio.Writer
	sum     hash.Hash
	source  *file
}

func newBadLog(ctx context.Context, ex *run.Execution, text string) (*badLog, error) {
	folder, err := ex.Names.Locations.Resolve(text)
	if err != nil {
		return nil, err
	}
	refusal := func(reason string) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be the badRecordsPath: %s", folder, reason).
			WithHint("Use a folder under an --allow-location that is not in a table's folder.")
	}
	if object, _, err := exists(ctx, ex, folder); err != nil {
		return nil, err
	} else if object != nil {
		return nil, refusal("it is a file")
	}
	return &badLog{ex: ex, folder: folder}, ex.CheckApart(ctx, objectstore.Join(folder, "bad_records"), refusal)
}

// wrote reports whether a file is the log's own, which is no input.
func (l *badLog) wrote(f file) bool {
	return l != nil && objectstore.Within(l.folder, f.location) && badLogName.MatchString(f.location)
}

func (l *badLog) addFile(ctx context.Context, f file, cause error) error {
	if err := l.add(ctx, f, []badRecord{{Path: f.location, Reason: datafile.Storable(cause.Error())}}); err != nil {
		return err
	}
	return l.publish(ctx, "bad_files")
}

// add takes the rows of one file after another.
func (l *badLog) add(ctx context.Context, f file, records []badRecord) error {
	if len(records) == 0 {
		return nil
	}
	if l.source != nil && l.source.location != f.location {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	if l.scratch == nil {
		if err := l.start(); err != nil {
			return err
		}
	}
	l.source = &f
	encoder := json.NewEncoder(l.out)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

func (l *badLog) start() error {
	if l.ex.Settings.Bool(settings.ReadOnly) {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot write to the badRecordsPath in a read-only transaction")
	}
	path, err := l.ex.ScratchPath()
	if err != nil {
		return err
	}
	if l.scratch, err = os.Create(path); err != nil {
		return err
	}
	l.ex.Defer(func(context.Context) { _ = l.scratch.Close() }) // it has been copied, or is not wanted
	l.sum = sha256.New()
	l.out = bufio.NewWriter(io.MultiWriter(l.scratch, l.sum))
	return nil
}

// flush publishes the rows that wait.
func (l *badLog) flush(ctx context.Context) error {
	if l == nil || l.source == nil {
		return nil
	}
	return l.publish(ctx, "bad_records")
}

func (l *badLog) publish(ctx context.Context, kind string) error {
	if err := l.out.Flush(); err != nil {
		return err
	}
	size, err := l.scratch.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	name := "part-" + hex.EncodeToString(l.sum.Sum(nil)[:16]) + ".json"
	location := objectstore.Join(l.folder, l.source.object.ModTime.UTC().Format("20060102T150405"), kind, name)
	if resolved, err := l.ex.Names.Locations.Resolve(location); err != nil {
		return err
	} else if objectstore.IsLocal(location) && resolved != location {
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot write %s: one of its folders is a link", location)
	}
	if err := l.ex.Txn.Manager().Store.Put(ctx, location, io.NewSectionReader(l.scratch, 0, size)); err != nil {
		return err
	}
	l.source = nil
	l.sum.Reset()
	_, err = l.scratch.Seek(0, io.SeekStart)
	return err
}
