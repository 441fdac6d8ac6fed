package settings

import (
	"math"
	"slices"
	"strings"

	"deltad/internal/sql/types"
)

// Setting is one setting.
type Setting struct {
	Name, Default, Description string
	// Tuning marks a setting of another engine that changes only its speed. It is accepted and has no effect.
	Tuning bool
	accept acceptFunc // nil: read-only
}

var (
	all, reported  []*Setting
	byName         = map[string]*Setting{}
	isolationNames = []string{"read uncommitted", "read committed", "repeatable read", "serializable"}
	onOff          = boolean(on, off)
	trueFalse      = boolean("true", "false")
)

func define(name, value string, accept acceptFunc, description string, aliases ...string) *Setting {
	s := &Setting{Name: name, Default: value, Description: description, accept: accept}
	all = append(all, s)
	for _, n := range append(aliases, name) {
		byName[strings.ToLower(n)] = s
	}
	return s
}

func (s *Setting) reported() *Setting {
	reported = append(reported, s)
	return s
}

// sparkTimeZone counts offsets eastwards, and PostgreSQL's name for the same setting westwards.
const sparkTimeZone = "spark.sql.session.timeZone"

// NoRole is the value of Role with which the session has its user's rights.
const NoRole = "none"

// The values of Engine. The second sends work to a cluster.
const (
	OwnEngine   = "duckdb"
	SparkEngine = "spark"
)

// ForceCustomPlan is the value of PlanCacheMode that turns the cache of plans off.
const ForceCustomPlan = "force_custom_plan"

// The settings that the server acts on.
var (
	Dialect = define("deltad.dialect", "postgres", oneOf("postgres", "spark"),
		"Which meaning wins where PostgreSQL and Spark SQL clash.")
	Engine = define("deltad.engine", OwnEngine, oneOf(OwnEngine, SparkEngine),
		"Where queries run: in this server, or on its Spark cluster.")
	ValidateConstraints = define("deltad.validate_constraints", off, onOff,
		"Makes ADD CONSTRAINT fail when existing rows violate it.")
	MaxRewrite = define("deltad.max_rewrite_gigabytes", "20", integer(0, math.MaxInt32),
		"The size of the largest table that ALTER TABLE or ALTER TYPE rewrites.")
	ForceDecided = define("deltad.force_decided_commit", off, onOff,
		"Applies a commit over several tables although another engine has since rewritten one of its files.")
	Catalog    = define("deltad.catalog", "workspace", nil, "The current catalog; USE CATALOG changes it.")
	SearchPath = define("search_path", defaultPath, schemaList, "The schemas in which names are looked up.")
	TimeZone   = define("TimeZone", "UTC", zoneBy(types.LoadZone), "The zone in which instants are read and shown.",
		sparkTimeZone).reported()
	IsAdmin = define("is_superuser", on, nil, "Whether the user was an admin at login.").reported()
	User    = define("session_authorization", "", nil, "The user who logged in, or whom SET SESSION AUTHORIZATION has named.").reported()
	Role    = define("role", NoRole, nil, "The role whose rights SET ROLE has taken on.")

	ApplicationName = define("application_name", "", anyText, "The client's name for itself.").reported()

	AutoMerge = define("spark.databricks.delta.schema.autoMerge.enabled", "false", trueFalse,
		"Lets INSERT and MERGE add columns.")
	ChangesOutOfRange = define("spark.databricks.delta.changeDataFeed.timestampOutOfRange.enabled", "false", trueFalse,
		"Lets table_changes start after the last commit, and then return no rows.")
	RetentionCheck = define("spark.databricks.delta.retentionDurationCheck.enabled", "true", trueFalse,
		"Refuses a VACUUM with less than the table's retention.")
	ParallelDelete = define("spark.databricks.delta.vacuum.parallelDelete.enabled", "false", trueFalse,
		"Also allows a VACUUM with less than the table's retention.")
	OptimizeFileSize = define("spark.databricks.delta.optimize.maxFileSize", "1073741824", integer(1, 1<<40),
		"The largest file that OPTIMIZE makes, in bytes, unless the table sets delta.targetFileSize.")
	OverwriteMode = define("spark.sql.sources.partitionOverwriteMode", "static", oneOf("static", "dynamic"),
		"With dynamic, INSERT OVERWRITE replaces only the partitions that it writes.")
	UserMetadata = define("spark.databricks.delta.commitInfo.userMetadata", "", anyText,
		"Text to record with each commit.")
	TxnAppID = define("spark.databricks.delta.write.txnAppId", "", anyText,
		"Names the application whose writes are to happen only once.")
	TxnVersion = define("spark.databricks.delta.write.txnVersion", "", orEmpty(integer(0, math.MaxInt)),
		"Numbers that application's write. It is skipped if the table has this number or a higher one.")

	DefaultIsolation = define("default_transaction_isolation", "read committed", oneOf(isolationNames...),
		"The isolation level of new transactions.")
	DefaultReadOnly = define("default_transaction_read_only", off, onOff, "Makes new transactions read-only.").reported()
	Isolation       = define("transaction_isolation", "read committed", oneOf(isolationNames...),
		"The isolation level of this transaction.")
	ReadOnly = define("transaction_read_only", off, onOff, "Whether this transaction is read-only.")

	ReplicationRole = define("session_replication_role", "origin", oneOf("origin", replica, "local"),
		"With replica, which takes an admin, writes neither check foreign keys nor run their actions.")

	CheckAsserts = define("plpgsql.check_asserts", on, onOff, "Makes ASSERT test its condition.")
	CheckBodies  = define("check_function_bodies", on, onOff, "Makes CREATE FUNCTION and CREATE PROCEDURE check a body that is a string.")

	RowSecurity   = define("row_security", on, onOff, "With off, a statement fails if a policy, row filter or mask would apply to it.")
	PlanCacheMode = define("plan_cache_mode", "auto", oneOf("auto", "force_generic_plan", ForceCustomPlan),
		"With force_custom_plan, every statement is bound anew.")

	ProgressInterval  = define("deltad.progress_interval", "5s", duration, "How often a long write reports its progress.")
	StatementTimeout  = define("statement_timeout", "0", duration, "The longest that a statement may run. A client that reads none of its result for so long is disconnected.")
	LockTimeout       = define("lock_timeout", "0", duration, "The longest that a statement waits for a lock.")
	IdleInTransaction = define("idle_in_transaction_session_timeout", "0", duration,
		"Ends a session that stays silent, or stops reading, for so long inside a transaction.")
	IdleWithLock = define("deltad.idle_lock_timeout", "5min", duration,
		"Ends a session that stays silent, or stops reading, for so long while it holds a lock on a table or a row.")
	MinMessages = define("client_min_messages", "notice",
		oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"),
		"The lowest severity of message that the client receives.")
)

// Settings that clients set or ask for, and that need no action.
var _ = []*Setting{
	define("client_encoding", "UTF8", onlyDefault("utf8", "utf-8", "unicode", "sql_ascii"), "The client's encoding.").reported(),
	define("server_encoding", "UTF8", nil, "The server's encoding.").reported(),
	define("server_version", "15.0", nil, "The PostgreSQL release that deltad behaves like.").reported(),
	define("server_version_num", "150000", nil, "server_version as a number."),
	define("DateStyle", "ISO, MDY", onlyDefault("iso", "mdy", "us"), "How dates are read and shown.").reported(),
	define("IntervalStyle", "postgres", onlyDefault("postgres"), "How intervals are shown.").reported(),
	define("integer_datetimes", on, nil, "Times are integers on the wire.").reported(),
	define("password_encryption", "scram-sha-256", onlyDefault("scram-sha-256"), "How passwords are stored."),
	define("standard_conforming_strings", on, onlyDefault(on, "true"), "Backslashes in strings are plain text.").reported(),
	define("plpgsql.extra_errors", "none", onlyDefault("none"), "Further checks of PL/pgSQL."),
	define("plpgsql.variable_conflict", "error", onlyDefault("error"), "A name of both a variable and a column is an error, unless the routine says otherwise."),
	define("in_hot_standby", off, nil, "Whether the server is a standby.").reported(),
	define("bytea_output", "hex", onlyDefault("hex"), "How binary values are shown."),
	define("extra_float_digits", "1", integer(1, 3), "Floats are always shown in their shortest exact form."),
	define("lc_collate", "C", nil, "Text sorts by its bytes."),
	define("lc_ctype", "C.UTF-8", nil, "The character classes."),
	define("lc_monetary", "C", onlyDefault("c", "posix", "c.utf-8"), "The patterns of to_char know no currency."),
	define("lc_numeric", "C", onlyDefault("c", "posix", "c.utf-8"), "Numbers have a decimal point, and commas between groups."),
	define("lc_time", "C", onlyDefault("c", "posix", "c.utf-8"), "Days and months have English names."),
	define("lc_messages", "C", onlyDefault("c", "c.utf-8", "en_us.utf-8"), "Messages are in English."),
	define("escape_string_warning", on, onOff, "Backslashes are plain text, so none is warned of."),
	define("xmloption", "content", oneOf("content", "document"), "There is no XML to read."),
	define("default_tablespace", "", onlyDefault(""), "There are no tablespaces."),
	define("max_identifier_length", "255", nil, "The longest name."),
	define("default_table_access_method", "heap", onlyDefault("heap", "delta"), "Every table is a Delta table, which tools know by PostgreSQL's name for a plain one."),
	define("transaction_timeout", "0", onlyDefault("0"), "A transaction as a whole has no time limit."),
	define("default_with_oids", off, onlyDefault(off, "false"), "Rows have no OIDs."),
	define("default_toast_compression", "pglz", oneOf("pglz", "lz4"), "Parquet has its own compression."),
	define("restrict_nonsystem_relation_kind", "", anyText, "There are no foreign tables, and reading a view has no effects."),
	define("quote_all_identifiers", off, onlyDefault(off, "false"), "Definitions quote only the names that need it."),
	define("block_size", "8192", nil, "The unit of pg_class.relpages."),
	define("max_index_keys", "32", nil, "The most columns in a key."),
	define("spark.sql.ansi.enabled", "true", onlyDefault("true"), "Overflows and bad casts are always errors."),
}

func init() {
	for _, name := range []string{
		"jit", "work_mem", "maintenance_work_mem", "synchronous_commit", "geqo", "enable_seqscan", "enable_nestloop",
		"max_parallel_workers_per_gather", "random_page_cost", "synchronize_seqscans",
		"spark.sql.shuffle.partitions", "spark.sql.adaptive.enabled", "spark.sql.adaptive.coalescePartitions.enabled",
		"spark.sql.adaptive.skewJoin.enabled", "spark.sql.autoBroadcastJoinThreshold", "spark.sql.files.maxPartitionBytes",
		"spark.sql.files.maxRecordsPerFile", "spark.sql.cbo.enabled", "spark.sql.parquet.compression.codec",
		"spark.databricks.io.cache.enabled", "spark.databricks.delta.optimizeWrite.enabled",
		"spark.databricks.delta.autoCompact.enabled", "spark.databricks.delta.optimize.minFileSize",
		"spark.databricks.delta.optimize.maxThreads", "spark.databricks.delta.merge.repartitionBeforeWrite.enabled",
		"spark.databricks.delta.formatCheck.enabled", "spark.databricks.delta.stats.skipping",
		"spark.databricks.delta.vacuum.logging.enabled", "spark.databricks.optimizer.dynamicFilePruning",
	} {
		define(name, "", anyText, "Tunes another engine; it has no effect here.").Tuning = true
	}
	slices.SortFunc(all, func(a, b *Setting) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
}

// IsFixed reports whether SET refuses the setting.
func (s *Setting) IsFixed() bool { return s.accept == nil }

// All returns every setting, by name.
func All() []*Setting { return all }

// Reported returns the settings that a client is told of at login and whenever they change.
func Reported() []*Setting { return reported }

const replica = "replica"

// IsReplica reports whether the session asks to write without regard to foreign keys.
func (v Values) IsReplica() bool { return v.Get(ReplicationRole) == replica }
