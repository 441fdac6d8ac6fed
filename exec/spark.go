package exec

import (
	"fmt"

	"deltad/exec/internal/distribute"
	"deltad/exec/internal/settings"
	"deltad/internal/cluster"
	"deltad/internal/sqlerr"
)

// openCluster makes Spark an engine that sessions may choose, if the options name a cluster.
func (db *Database) openCluster() error {
	if db.options.Spark == "" {
		return nil
	}
	remote, err := cluster.ParseRemote(db.options.Spark)
	if err == nil {
		db.cluster, err = cluster.Open(remote)
	}
	if err != nil {
		return fmt.Errorf("spark: %w", err)
	}
	db.server.Spark = distribute.On(db.cluster)
	return nil
}

func (db *Database) checkEngine(values settings.Values) error {
	if db.cluster == nil && values.Get(settings.Engine) == settings.SparkEngine {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "this server has no Spark cluster").
			WithHint("Start it with --spark sc://HOST:PORT.")
	}
	return nil
}
