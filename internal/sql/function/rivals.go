package function

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Yields reports whether a call is for a user's function that takes its arguments, and not for a built-in one of that name.
// exact tells that they have just the types of the user's. What PostgreSQL lacks cannot hide a function in its dialect.
func (env *Env) Yields(name string, args []plan.Expr, exact bool) bool {
	if env.Dialect == ast.Postgres && (!slices.Contains(inPostgres, name) || slices.Contains(takeAnything, name)) {
		return true
	}
	return !slices.ContainsFunc(env.overloads(name, false), func(e *entry) bool {
		cost, ok := env.cost(e, args, false)
		return ok && (cost == 0 || !exact || env.Dialect == ast.Spark)
	})
}

// Exists reports whether a built-in function has a name.
func (env *Env) Exists(name string) bool { return table[env.Dialect][name] != nil }

// takeAnything has those of PostgreSQL's functions that declare no type of an argument, so that any other fits better.
var takeAnything = []string{"concat", "num_nulls", "num_nonnulls", "json_build_array", "json_build_object", "jsonb_build_array", "jsonb_build_object"}

// inPostgres has the names in the table that PostgreSQL has built in too.
var inPostgres = strings.Fields(`
	abbrev abs acldefault aclexplode acos acosd acosh age array_agg array_append array_dims array_fill array_length array_lower
	array_ndims array_position array_positions array_prepend array_remove array_replace array_to_json array_to_string array_upper
	ascii asin asind asinh atan atan2 atan2d atand atanh avg bit_and bit_count bit_length bit_or bit_xor bool bool_and bool_or
	broadcast btrim cardinality cbrt ceil ceiling char char_length character_length chr clock_timestamp coalesce col_description
	concat concat_ws convert_from convert_to corr cos cosd cosh cot cotd count covar_pop covar_samp cume_dist current_catalog
	current_database current_date current_query current_role current_schema current_schemas current_setting current_time
	current_timestamp current_user currval date date_bin date_part date_trunc decode degrees dense_rank div encode enum_first
	enum_last enum_range every exp extract factorial family first_value float4 float8 floor format format_type gcd gen_random_uuid
	generate_series generate_subscripts get_bit get_byte getdatabaseencoding greatest has_any_column_privilege has_column_privilege
	has_database_privilege has_function_privilege has_schema_privilege has_sequence_privilege has_table_privilege has_type_privilege
	hashtext host hostmask inet_client_addr inet_client_port inet_merge inet_same_family initcap int2 int4 int8 interval isfinite
	json_agg json_array_elements json_array_elements_text json_array_length json_build_array json_build_object json_each
	json_each_text json_extract_path json_extract_path_text json_object json_object_agg json_object_keys json_strip_nulls
	json_to_record json_to_recordset json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length
	jsonb_build_array jsonb_build_object jsonb_contains jsonb_each jsonb_each_text jsonb_exists jsonb_exists_all jsonb_extract_path
	jsonb_extract_path_text jsonb_insert jsonb_object jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match
	jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_to_record
	jsonb_to_recordset jsonb_typeof justify_days justify_hours justify_interval lag last_value lastval lcm lead least left length
	like ln localtime localtimestamp log log10 lower lpad ltrim make_date make_interval make_time make_timestamp make_timestamptz
	masklen max md5 min min_scale mod mode netmask network nextval normalize now nth_value ntile nullif num_nonnulls num_nulls
	obj_description octet_length oidvectortypes overlaps overlay parse_ident percent_rank percentile_cont percentile_disc
	pg_advisory_lock pg_advisory_unlock pg_advisory_unlock_all pg_advisory_xact_lock pg_backend_pid pg_blocking_pids
	pg_cancel_backend pg_char_to_encoding pg_client_encoding pg_collation_is_visible pg_conf_load_time pg_conversion_is_visible
	pg_database_size pg_encoding_to_char pg_export_snapshot pg_function_is_visible pg_get_constraintdef pg_get_expr
	pg_get_function_arguments pg_get_function_identity_arguments pg_get_function_result pg_get_function_sqlbody pg_get_functiondef
	pg_get_indexdef pg_get_keywords pg_get_partition_constraintdef pg_get_partkeydef pg_get_ruledef pg_get_serial_sequence
	pg_get_statisticsobjdef pg_get_statisticsobjdef_columns pg_get_triggerdef pg_get_userbyid pg_get_viewdef pg_has_role
	pg_index_column_has_property pg_indexam_has_property pg_indexes_size pg_is_in_recovery pg_is_other_temp_schema pg_my_temp_schema
	pg_opclass_is_visible pg_operator_is_visible pg_opfamily_is_visible pg_options_to_table pg_partition_ancestors pg_partition_root
	pg_postmaster_start_time pg_relation_is_publishable pg_relation_is_updatable pg_relation_size pg_sequence_last_value
	pg_size_bytes pg_size_pretty pg_sleep pg_stat_get_numscans pg_statistics_obj_is_visible pg_table_is_visible pg_table_size
	pg_tablespace_location pg_terminate_backend pg_total_relation_size pg_trigger_depth pg_try_advisory_lock
	pg_try_advisory_xact_lock pg_ts_config_is_visible pg_ts_dict_is_visible pg_ts_parser_is_visible pg_ts_template_is_visible
	pg_type_is_visible pg_typeof pi position pow power quote_ident quote_literal quote_nullable radians random rank regexp_count
	regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr
	regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy repeat replace reverse right round
	row_number row_security_active row_to_json rpad rtrim scale session_user set_byte set_config set_masklen setval sha224 sha256
	sha384 sha512 shobj_description sign similar_to_escape sin sind sinh split_part sqrt starts_with statement_timestamp stddev
	stddev_pop stddev_samp string_agg string_to_array string_to_table strpos substr substring sum tan tand tanh text time timestamp
	timestamptz timezone to_char to_date to_hex to_json to_jsonb to_number to_regclass to_regnamespace to_regproc to_regprocedure
	to_regrole to_regtype to_timestamp transaction_timestamp translate trim_array trim_scale trunc unnest upper user var_pop var_samp
	variance version width_bucket`)
