package pgcatalog

import (
	"cmp"

	"deltad/catalog"
)

// statisticsSources are the views of counters. Those that nothing keeps are NULL.
func statisticsSources() map[string]source {
	by := keys{"relid": relationID, "relname": relationName, "schemaname": schemaLabel}
	indexes := source{ofRelation: func(r *relation) []row { return each(r.indexes(), indexStatisticsCell) }, keys: by}
	users := source{ofRelation: one((*relation).isTable, statisticsCell), keys: by}
	all := source{ofRelation: one((*relation).isStored, statisticsCell), keys: by}
	return map[string]source{
		"pg_stat_user_tables": users, "pg_statio_user_tables": users, "pg_stat_all_tables": all, "pg_statio_all_tables": all,
		"pg_stat_user_indexes": indexes, "pg_statio_user_indexes": indexes, "pg_stat_all_indexes": indexes, "pg_statio_all_indexes": indexes,
		"pg_stat_database": {rows: databaseStatistics}, "pg_stat_database_conflicts": {rows: databaseStatistics},
		"pg_stat_bgwriter": fixed(record{}), "pg_stat_archiver": fixed(record{}),
		"pg_stat_activity": {rows: activities}, "pg_locks": {rows: lockRows},
	}
}

func statisticsCell(r *relation, name string) cell {
	switch name {
	case "relid":
		return number(r.oid)
	case "schemaname":
		return text(r.schemaName())
	case "relname":
		return text(r.name)
	case "n_live_tup":
		return number(max(r.liveRows(), 0))
	}
	return null
}

func indexStatisticsCell(c *constraint, name string) cell {
	return cmp.Or(record{"indexrelid": number(c.index), "indexrelname": text(c.Name)}[name], statisticsCell(c.of, name))
}

func databaseStatistics(s *system) (rows []row) {
	for _, o := range s.ex.Txn.Catalog().Children(catalog.Root) {
		rows = append(rows, record{"datid": number(o.ID), "datname": text(o.Name), "numbackends": number(len(s.session.all.ConnectedTo(o.Name)))}.row)
	}
	return rows
}
