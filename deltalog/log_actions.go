package deltalog

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Action is one entry of a commit: *Add, *Remove, *Metadata, *Protocol, *Txn, *DomainMetadata, *CDC or *CommitInfo.
// Actions that come from a snapshot, or were given to one, are shared and must not be changed.
type Action interface {
	// actionName is the action's key in a line of the log.
	actionName() string
}

func (*Add) actionName() string            { return "add" }
func (*Remove) actionName() string         { return "remove" }
func (*Metadata) actionName() string       { return "metaData" }
func (*Protocol) actionName() string       { return "protocol" }
func (*Txn) actionName() string            { return "txn" }
func (*DomainMetadata) actionName() string { return "domainMetadata" }
func (*CDC) actionName() string            { return "cdc" }
func (*CommitInfo) actionName() string     { return "commitInfo" }

// PartitionValues maps physical column names to values in the protocol's text form. The empty string is NULL.
type PartitionValues map[string]string

// MarshalJSON writes NULL as null, and no values as {}.
func (p PartitionValues) MarshalJSON() ([]byte, error) { return json.Marshal(p.nullable()) }

func (p PartitionValues) nullable() map[string]*string {
	out := make(map[string]*string, len(p))
	for name, value := range p {
		if out[name] = nil; value != "" {
			out[name] = &value
		}
	}
	return out
}

// Add makes a data file part of the table.
type Add struct {
	// Path is a URI, mostly relative to the table: see EncodePath and Snapshot.Locate.
	Path             string          `json:"path"`
	PartitionValues  PartitionValues `json:"partitionValues"`
	Size             int64           `json:"size"`
	ModificationTime int64           `json:"modificationTime"`
	DataChange       bool            `json:"dataChange"`
	// Stats is JSON text, as FileStats returns it.
	Stats                   string            `json:"stats,omitempty"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitempty"`
	BaseRowID               *int64            `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      string            `json:"clusteringProvider,omitempty"`

	checksum string
	parsed   *statsCache
	// since is the time of the commit that made this version of the file, if the table may spare its tombstone. Otherwise it is 0.
	since int64
}

// Remove returns the action that takes the file out of the table now.
func (a *Add) Remove(dataChange bool) *Remove {
	return &Remove{
		Path: a.Path, DeletionTimestamp: time.Now().UnixMilli(), DataChange: dataChange,
		ExtendedFileMetadata: true, PartitionValues: a.PartitionValues, Size: a.Size, Tags: a.Tags,
		DeletionVector: a.DeletionVector, BaseRowID: a.BaseRowID, DefaultRowCommitVersion: a.DefaultRowCommitVersion,
	}
}

// Remove takes a data file out of the table. Make it with Add.Remove, which repeats the deletion vector as it must.
type Remove struct {
	Path                    string            `json:"path"`
	DeletionTimestamp       int64             `json:"deletionTimestamp"`
	DataChange              bool              `json:"dataChange"`
	ExtendedFileMetadata    bool              `json:"extendedFileMetadata"`
	PartitionValues         PartitionValues   `json:"partitionValues"`
	Size                    int64             `json:"size"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitempty"`
	BaseRowID               *int64            `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitempty"`
}

// DeletionVector says where the set of a file's deleted rows is kept.
type DeletionVector struct {
	StorageType    string `json:"storageType" parquet:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv" parquet:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty" parquet:"offset,optional"`
	SizeInBytes    int32  `json:"sizeInBytes" parquet:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality" parquet:"cardinality"`
}

// CDC names a file of the change data feed.
type CDC struct {
	Path            string            `json:"path"`
	PartitionValues PartitionValues   `json:"partitionValues"`
	Size            int64             `json:"size"`
	DataChange      bool              `json:"dataChange"`
	Tags            map[string]string `json:"tags,omitempty"`
}

// Metadata is the definition of a table.
type Metadata struct {
	ID               string
	Name             string
	Description      string
	Schema           Schema
	PartitionColumns []string
	Configuration    map[string]string
	// CreatedTime is in milliseconds since 1970, or 0 if unknown.
	CreatedTime int64
}

// NewMetadata returns the definition of a new table.
func NewMetadata(schema Schema) *Metadata {
	return &Metadata{ID: uuid.NewString(), Schema: schema, Configuration: map[string]string{}, CreatedTime: time.Now().UnixMilli()}
}

// Clone returns a deep copy, whose Configuration is never nil.
func (m *Metadata) Clone() *Metadata {
	c := *m
	c.Schema = m.Schema.Clone()
	c.PartitionColumns = slices.Clone(m.PartitionColumns)
	c.Configuration = make(map[string]string, len(m.Configuration))
	maps.Copy(c.Configuration, m.Configuration)
	return &c
}

// Protocol says what readers and writers must support.
type Protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// Txn records how far an application has written.
type Txn struct {
	AppID       string `json:"appId" parquet:"appId"`
	Version     int64  `json:"version" parquet:"version"`
	LastUpdated int64  `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
}

// DomainMetadata sets or removes the configuration of a named domain.
type DomainMetadata struct {
	Domain        string `json:"domain" parquet:"domain"`
	Configuration string `json:"configuration" parquet:"configuration"`
	Removed       bool   `json:"removed" parquet:"removed"`
}

// CommitInfo describes a commit. Table.Commit fills in the fields from Timestamp on.
type CommitInfo struct {
	Operation           string  `json:"operation,omitempty"`
	OperationParameters TextMap `json:"operationParameters"`
	OperationMetrics    TextMap `json:"operationMetrics,omitempty"`
	UserID              string  `json:"userId,omitempty"`
	UserName            string  `json:"userName,omitempty"`
	UserMetadata        string  `json:"userMetadata,omitempty"`
	EngineInfo          string  `json:"engineInfo,omitempty"`
	Tags                TextMap `json:"tags,omitempty"`
	Job                 TextMap `json:"job,omitempty"`
	Notebook            TextMap `json:"notebook,omitempty"`
	ClusterID           string  `json:"clusterId,omitempty"`
	// TxnID is the commit's unique id. Table.Commit makes one if it is empty.
	TxnID string `json:"txnId,omitempty"`

	Timestamp         int64  `json:"timestamp,omitempty"`
	InCommitTimestamp int64  `json:"inCommitTimestamp,omitempty"`
	ReadVersion       *int64 `json:"readVersion,omitempty"`
	IsolationLevel    string `json:"isolationLevel,omitempty"`
	IsBlindAppend     *bool  `json:"isBlindAppend,omitempty"`
	// Micros is the writer's clock just before the commit. Timestamp is coarser, and runs ahead of it to keep rising.
	Micros int64 `json:"deltadMicros,omitempty"`
	// Length counts the other actions of the commit, so that one that is cut at the end of a line is noticed.
	Length int `json:"deltadActions,omitempty"`
	// Replaced lists the earlier versions whose commits another writer has overwritten, and which this one makes up for.
	Replaced []int64 `json:"deltadReplaced,omitempty"`
}

// EngineName is the EngineInfo of our commits, unless they give another.
const EngineName = "deltad"

func (i *CommitInfo) isOurs() bool { return i.EngineInfo == EngineName }

// TextMap is a JSON object of strings. Values of other types, which some engines write, are read as their JSON text.
type TextMap map[string]string
