package function

// serverFunctions act on the session, so the server runs them and not the engine.
func serverFunctions() []*entry {
	var entries []*entry
	add := func(name, signature, doc string) {
		entries = append(entries, onServer(name, signature, doc))
	}
	add("set_config", "text, text, bool -> text", "Changes a setting; with true, until the transaction ends.")
	add("pg_cancel_backend", "int -> bool", "Cancels the statement that a session runs; false if there is no such session.")
	add("pg_terminate_backend", "int -> bool", "Ends a session.")
	add("pg_export_snapshot", "-> text", "Names what a REPEATABLE READ transaction sees, for SET TRANSACTION SNAPSHOT on the same server.")
	add("pg_sleep", "double -> text", "Waits for so many seconds.")
	for _, lock := range []struct{ name, result, doc string }{
		{"pg_advisory_lock", "text", "Waits for a lock of this server, and holds it until it is unlocked or the session ends."},
		{"pg_try_advisory_lock", "bool", "The same without waiting; false if another session holds it."},
		{"pg_advisory_xact_lock", "text", "Waits for the lock, and holds it until the transaction ends."},
		{"pg_try_advisory_xact_lock", "bool", "The same without waiting."},
		{"pg_advisory_unlock", "bool", "Gives the session's lock back once."},
	} {
		add(lock.name, "bigint -> "+lock.result, lock.doc)
		add(lock.name, "int, int -> "+lock.result, "")
	}
	add("pg_advisory_unlock_all", "-> text", "Gives all of the session's advisory locks back.")
	return entries
}

func onServer(name, signature, doc string) *entry {
	return fn(name, signature, "", "", doc).volatile().with(func(c *call) error {
		c.Server = true
		return nil
	})
}

// ResetStatements is the function of the extension pg_stat_statements.
const ResetStatements = "pg_stat_statements_reset"

func jobFunctions() []*entry {
	return []*entry{
		onServer("cron.schedule", "text, text, text -> bigint", "Schedules a command under a name, or replaces the user's job of that name. It returns the job's id.").
			named("job_name schedule command"),
		onServer("cron.schedule", "text, text -> bigint", "The same without a name."),
		onServer("cron.schedule_in_database", "text, text, text, text, text=null, bool=true -> bigint", "The same in another catalog, and for an admin as another user.").
			named("job_name schedule command database username active"),
		onServer("cron.alter_job", "bigint, text=null, text=null, text=null, text=null, bool=null -> text", "Changes what is not NULL of schedule, command, database, username and active.").
			named("job_id schedule command database username active"),
		onServer("cron.unschedule", "text -> bool", "Removes a job, by name or by id.").named("job_name"),
		onServer("cron.unschedule", "bigint -> bool", "").named("job_id"),
		onServer(ResetStatements, "oid=0, oid=0, bigint=0 -> text", "Forgets the statements of a userid, dbid and queryid, where 0 means any.").named("userid dbid queryid"),
	}
}
