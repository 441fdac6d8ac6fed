package deltalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"deltad/objectstore"
)

const checksumSuffix = ".crc"

// versionChecksum is what some writers record of the table beside each of their commits.
type versionChecksum struct {
	TxnID    string    `json:"txnId"`
	Size     *int64    `json:"tableSizeBytes"`
	NumFiles *int      `json:"numFiles"`
	Metadata *Metadata `json:"metadata"`
	Files    []Add     `json:"allFiles"`
}

// checkSum compares s, whose last commit is given, with the checksum of its version. Our own commits have none: they say
// how long they are. A checksum is optional, so one that is itself damaged, or is that of another commit, does not count.
func (s *Snapshot) checkSum(ctx context.Context, commit *logFile) error {
	if commit.info.isOurs() || s.metadata == nil {
		return nil
	}
	location := fmt.Sprintf("%s/%020d%s", s.table.log, s.version, checksumSuffix)
	data, _, err := s.table.store.Get(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var sum versionChecksum
	readable := json.Unmarshal(data, &sum) == nil && sum.Size != nil && sum.NumFiles != nil
	var difference string
	switch {
	case !readable, sum.TxnID != "" && commit.info.TxnID != "" && sum.TxnID != commit.info.TxnID:
		return nil
	case *sum.NumFiles != s.NumFiles() || *sum.Size != s.size:
		difference = fmt.Sprintf("%d files of %d bytes, not %d of %d", s.NumFiles(), s.size, *sum.NumFiles, *sum.Size)
	case sum.Metadata != nil && (len(sum.Metadata.Schema.Fields) != len(s.Schema().Fields) || !maps.Equal(sum.Metadata.Configuration, s.metadata.Configuration)):
		difference = "other columns or properties"
	default:
		return nil
	}
	if unrelated, err := s.lacksAll(ctx, sum.Files); err != nil || unrelated {
		return err
	}
	return corrupt(s.anchor.Location, fmt.Errorf("it disagrees with its checksum %s: it leaves the table with %s (if the commit is whole, delete the checksum instead)", location, difference))
}

// lacksAll reports whether a checksum lists files, none of which is there. It then tells of no row that could be missed.
func (s *Snapshot) lacksAll(ctx context.Context, files []Add) (bool, error) {
	for _, file := range files {
		if _, err := s.table.store.Stat(ctx, s.Locate(file.Path)); !errors.Is(err, objectstore.ErrNotExist) {
			return false, err
		}
	}
	return len(files) > 0, nil
}
