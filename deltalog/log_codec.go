package deltalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
)

// logLine is one line of a commit or one row of a checkpoint. Unknown actions and fields are ignored, as the protocol asks.
type logLine struct {
	Add            *Add            `json:"add"`
	Remove         *Remove         `json:"remove"`
	Metadata       *Metadata       `json:"metaData"`
	Protocol       *Protocol       `json:"protocol"`
	Txn            *Txn            `json:"txn"`
	DomainMetadata *DomainMetadata `json:"domainMetadata"`
	CDC            *CDC            `json:"cdc"`
	CommitInfo     json.RawMessage `json:"commitInfo"`
	Sidecar        *sidecar        `json:"sidecar"`
}

// info returns the fields of a commit's description that fit, as writers may put anything there.
func (l *logLine) info() (info CommitInfo) {
	_ = json.Unmarshal(l.CommitInfo, &info)
	return info
}

type sidecar struct {
	Path string `json:"path"`
}

// logFile is the content of a commit, or of one file of a checkpoint.
type logFile struct {
	info CommitInfo
	// removes are apart because they take effect first, whatever the order of the lines.
	removes  []*Remove
	others   []Action
	sidecars []string
	// sum is a hash of a commit's bytes.
	sum uint64
}

// actions returns all but the commit's description, in the order in which they take effect.
func (f *logFile) actions() []Action {
	actions := make([]Action, 0, len(f.removes)+len(f.others))
	for _, remove := range f.removes {
		actions = append(actions, remove)
	}
	return append(actions, f.others...)
}

// extend appends another part of a checkpoint, whose lists it may take over.
func (f *logFile) extend(part *logFile) {
	if f.others == nil {
		f.others = part.others
	} else {
		f.others = append(f.others, part.others...)
	}
	f.removes, f.sidecars = append(f.removes, part.removes...), append(f.sidecars, part.sidecars...)
}

func (f *logFile) append(line logLine) error {
	if line.Add != nil && line.Add.Path == "" || line.Remove != nil && line.Remove.Path == "" {
		return errors.New("a file action has no path")
	}
	if line.Protocol != nil && line.Protocol.MinReaderVersion < 1 {
		return errors.New("the protocol has no reader version")
	}
	if line.Remove != nil {
		f.removes = append(f.removes, line.Remove)
	}
	if line.Add != nil {
		line.Add.liftChecksum()
	}
	f.others = appendSet(f.others, line.Add)
	f.others = appendSet(f.others, line.Metadata)
	f.others = appendSet(f.others, line.Protocol)
	f.others = appendSet(f.others, line.Txn)
	f.others = appendSet(f.others, line.DomainMetadata)
	f.others = appendSet(f.others, line.CDC)
	if line.Sidecar != nil {
		f.sidecars = append(f.sidecars, line.Sidecar.Path)
	}
	if line.CommitInfo != nil {
		f.info = line.info()
	}
	return nil
}

func appendSet[A interface {
	comparable
	Action
}](actions []Action, action A) []Action {
	var unset A
	if action == unset {
		return actions
	}
	return append(actions, action)
}

func decodeLog(location string, data []byte) (*logFile, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, corrupt(location, errors.New("it is empty"))
	}
	file, decoder := &logFile{sum: xxhash.Sum64(data)}, json.NewDecoder(bytes.NewReader(data))
	for lines := 0; ; lines++ {
		var line logLine
		err := decoder.Decode(&line)
		switch {
		case errors.Is(err, io.EOF) && lines > file.info.Length:
			return file, nil
		case errors.Is(err, io.EOF):
			err = fmt.Errorf("it has only %d of its %d actions", lines-1, file.info.Length)
		case err == nil:
			err = file.append(line)
		}
		if err != nil {
			return nil, corrupt(location, err)
		}
	}
}

func encodeLog(actions []Action) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, action := range actions {
		if err := encoder.Encode(map[string]Action{action.actionName(): action}); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// marshal leaves <, > and & readable, since they are common in stored expressions.
func marshal[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// storedMetadata is Metadata as commits and checkpoints hold it.
type storedMetadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             string            `json:"name,omitempty" parquet:"name,optional"`
	Description      string            `json:"description,omitempty" parquet:"description,optional"`
	Format           storedFormat      `json:"format" parquet:"format"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      int64             `json:"createdTime,omitempty" parquet:"createdTime,optional"`
}

type storedFormat struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

func (m *Metadata) stored() *storedMetadata {
	stored := &storedMetadata{
		ID: m.ID, Name: m.Name, Description: m.Description, Format: storedFormat{"parquet", map[string]string{}},
		SchemaString: m.Schema.String(), PartitionColumns: append([]string{}, m.PartitionColumns...),
		Configuration: m.Configuration, CreatedTime: m.CreatedTime,
	}
	if stored.Configuration == nil {
		stored.Configuration = map[string]string{}
	}
	return stored
}

func (s *storedMetadata) parse() (*Metadata, error) {
	m := &Metadata{
		ID: s.ID, Name: s.Name, Description: s.Description,
		PartitionColumns: s.PartitionColumns, Configuration: s.Configuration, CreatedTime: s.CreatedTime,
	}
	var err error
	if s.SchemaString != "" { // Spark can create a table before it has columns
		m.Schema, err = ParseSchema(s.SchemaString)
	}
	return m, err
}

// MarshalJSON writes the protocol's form.
func (m *Metadata) MarshalJSON() ([]byte, error) { return marshal(m.stored()) }

// UnmarshalJSON reads the protocol's form.
func (m *Metadata) UnmarshalJSON(data []byte) error {
	var stored storedMetadata
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	parsed, err := stored.parse()
	*m = *parsed
	return err
}

func (m *Metadata) equal(other *Metadata) bool {
	a, errA := m.MarshalJSON()
	b, errB := other.MarshalJSON()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// UnmarshalJSON reads any object, and takes anything else for an empty one.
func (m *TextMap) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if json.Unmarshal(data, &raw) == nil && raw != nil {
		*m = make(TextMap, len(raw))
	}
	for key, value := range raw {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		(*m)[key] = text
	}
	return nil
}
