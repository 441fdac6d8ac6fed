package deltalog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	domainClustering     = "delta.clustering"
	maxClusteringColumns = 4
	// ClusteringProvider is what a file that was clustered says of itself.
	ClusteringProvider = "liquid"
)

// ClusteringPaths returns the logical names of the columns that the table is clustered by.
func (s *Snapshot) ClusteringPaths() [][]string {
	configuration, _ := s.Domain(domainClustering)
	var paths [][]string
	for _, column := range gjson.Get(configuration, "clusteringColumns").Array() {
		var names []string
		fields := s.Schema().Fields
		for _, part := range column.Array() {
			name := part.String()
			if i := slices.IndexFunc(fields, func(f Field) bool { return f.PhysicalName(s.ColumnMapping()) == name }); i >= 0 {
				name, fields = fields[i].Name, fields[i].Type.Fields
			}
			names = append(names, name)
		}
		paths = append(paths, names)
	}
	return paths
}

// ClusteringColumns returns ClusteringPaths as dotted names.
func (s *Snapshot) ClusteringColumns() []string {
	var columns []string
	for _, path := range s.ClusteringPaths() {
		columns = append(columns, strings.Join(path, "."))
	}
	return columns
}

// SkippingPath returns the physical path of a column by whose statistics files can be skipped.
func (s *Snapshot) SkippingPath(path []string) ([]string, error) {
	var physical []string
	for i := range path {
		f := s.Schema().Find(path[:i+1]...)
		if f == nil {
			return nil, newError(ErrUnknownColumn, "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", "column %q does not exist", strings.Join(path, "."))
		}
		physical = append(physical, f.PhysicalName(s.ColumnMapping()))
	}
	if !slices.ContainsFunc(s.indexedColumns(), func(c indexedColumn) bool {
		return slices.Equal(c.path, physical) && !c.kind.nested() && c.kind != Binary && c.kind != Boolean && c.kind != Variant
	}) {
		return nil, newError(ErrInvalidSchema, "DELTA_CLUSTERING_COLUMN_MISSING_STATS",
			"files cannot be ordered by column %q: it is a partition column or has no statistics (see %s)", strings.Join(path, "."), propStatsColumns)
	}
	return physical, nil
}

// AllowClustering makes a definition ask for the feature that ClusterBy needs.
func (m *Metadata) AllowClustering() { m.SetProperty(featurePrefix+featureClustering, "supported") }

// ClusterBy returns the action that clusters the table by some columns, or by none.
func (s *Snapshot) ClusterBy(paths [][]string) (Action, error) {
	switch {
	case len(paths) > 0 && len(s.metadata.PartitionColumns) > 0:
		return nil, newError(ErrInvalidSchema, "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY", "a table cannot be both clustered and partitioned")
	case len(paths) > maxClusteringColumns:
		return nil, newError(ErrInvalidSchema, "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS", "a table can be clustered by at most %d columns", maxClusteringColumns)
	}
	columns := [][]string{}
	for _, path := range paths {
		physical, err := s.SkippingPath(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(columns, func(other []string) bool { return slices.Equal(other, physical) }) {
			return nil, newError(ErrDuplicateColumn, "DELTA_DUPLICATE_COLUMNS_FOUND", "column %q specified more than once", strings.Join(path, "."))
		}
		columns = append(columns, physical)
	}
	configuration, err := marshal(map[string][][]string{"clusteringColumns": columns})
	return &DomainMetadata{Domain: domainClustering, Configuration: string(configuration)}, err
}

// clusterLike makes the plan give the table, which is now as current, the clustering of model.
func (p *Plan) clusterLike(model, current *Snapshot) {
	want, wanted := model.Domain(domainClustering)
	if have, _ := current.Domain(domainClustering); have == want {
		return
	} else if !wanted {
		want = `{"clusteringColumns":[]}`
	}
	p.Actions = append(p.Actions, &DomainMetadata{Domain: domainClustering, Configuration: want})
}
