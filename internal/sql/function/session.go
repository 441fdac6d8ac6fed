package function

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func sessionFunctions() []*entry {
	return []*entry{
		fn("current_timestamp now transaction_timestamp getdate", "-> timestamptz", "", "current_timestamp()", "When the transaction began.").with(now),
		fn("current_timestamp", "int -> timestamptz", "", "", "The same, rounded to so many digits of a second.").with(now),
		fn("localtimestamp", "-> timestamp", "", "localtimestamp()", "The same, as a wall clock.").with(now),
		fn("localtimestamp", "int -> timestamp", "", "", "").with(now),
		fn("localtime current_time", "int -> time", "", "", "").with(now),
		fn("current_date curdate", "-> date", "", "current_date()", "Its date.").with(now),
		fn("localtime current_time", "-> time", "", "", "Its time of day.").with(now),
		fn("unix_timestamp", "-> bigint", "", "unix_timestamp()", "Its seconds since 1970.").with(now),
		fn("statement_timestamp clock_timestamp", "-> timestamptz", "now()", "", "When the engine began the statement."),
		fn("session_user", "-> text", "", "current_user()", "The user's name.").with(fact(func(e *Env) string { return cmp.Or(e.SessionUser, e.User) })),
		fn("current_user user current_role", "-> text", "", "current_user()", "The same, or the role that SET ROLE has named.").with(fact(func(e *Env) string { return e.User })),
		fn("is_account_group_member is_member", "text -> bool", "", "", "Whether the user is a role, or belongs to it.").with(isMember),
		fn("current_catalog", "-> text", "", "current_catalog()", "The current catalog.").with(fact(func(e *Env) string { return e.Database })),
		fn("current_database", "-> text", "", "current_catalog()", "The current catalog.").postgres().with(fact(func(e *Env) string { return e.Database })),
		fn("current_database", "-> text", "", "current_schema()", "The current schema.").sparkOnly().with(fact(func(e *Env) string { return e.Schema })),
		fn("current_schema", "-> text", "", "current_schema()", "The current schema.").with(fact(func(e *Env) string { return e.Schema })),
		fn("current_timezone", "-> text", "", "current_timezone()", "The session's time zone.").with(fact(func(e *Env) string { return e.Zone.String() })),
		fn("version", "-> text", "", "", "The version of PostgreSQL that deltad answers as.").with(fact(func(*Env) string { return "PostgreSQL 15.0 (deltad)" })),
		fn("current_setting", "text, bool=false -> text", "", "", "A setting, by its name; with true, NULL if there is none.").with(setting),
		fn("pg_typeof", "any -> regtype", "", "", "PostgreSQL's name for the type of a value.").with(typeName(types.Type.Name)),
		fn("typeof", "any -> text", "", "", "Spark's name for the type of a value.").with(typeName(func(t types.Type) string { return coerce.Unlimited(t).Spark() })),
		fn("raise_error", "text -> text", duckdb.Fail(sqlerr.DataException, "", "coalesce($1, 'null')"), same, "Fails with a message.").with(voidResult),
	}
}

// now stays a call, so that a stored default names the function and not the moment of its definition.
func now(c *call) error {
	digits := types.IntValue(types.SecondDigits)
	if len(c.Args) > 0 {
		var err error
		if digits, err = c.constant(0, digits); err != nil {
			return err
		}
	}
	step, result, zone := time.Second, c.Result, c.env.Zone
	for range min(max(digits.Int, 0), types.SecondDigits) {
		step /= 10
	}
	rounds := len(c.Args) > 0
	at := func(moment time.Time) (types.Value, error) {
		if rounds {
			moment = moment.Round(step)
		}
		switch result.Kind {
		case types.BigInt:
			return types.BigIntValue(moment.Unix()), nil
		case types.TimestampTZ:
			return types.Value{Type: result, Int: moment.UnixMicro()}, nil
		}
		return types.Parse(moment.In(zone).Format("2006-01-02 15:04:05.999999"), result, nil)
	}
	v, err := at(c.env.Now)
	if c.yields(v); c.env.Now.IsZero() {
		c.Args[len(c.Args)-1], err = &plan.Now{As: result, At: at}, nil
	}
	return err
}

// yields makes a call a constant of this statement, on either engine.
func (c *call) yields(v types.Value) {
	c.DuckDB = c.add(v)
	c.SparkQuery = c.DuckDB
}

func fact(read func(*Env) string) rule {
	return func(c *call) error {
		c.yields(types.TextValue(read(c.env)))
		return nil
	}
}

// isMember also tries the name in lower case, as an unquoted one is stored.
func isMember(c *call) error {
	if c.env.Groups == nil {
		return sqlerr.Unsupported("%s in a stored expression", c.Name)
	}
	groups := c.env.Groups()
	if name, known := c.known(0); known {
		c.Expr = plan.Constant(types.BoolValue(slices.Contains(groups, name.Text) || slices.Contains(groups, strings.ToLower(name.Text))))
		return nil
	}
	var list []plan.Expr
	for _, group := range groups {
		list = append(list, plan.Constant(types.TextValue(group)))
	}
	lower, err := c.env.Call("lower", c.Args[0])
	c.Expr = &plan.Or{Terms: []plan.Expr{&plan.InList{Operand: c.Args[0], List: list}, &plan.InList{Operand: lower, List: list}}}
	return err
}

func setting(c *call) error {
	c.DuckDB, c.SparkQuery = "NULL", "CAST(NULL AS STRING)"
	if plan.Holds(c.Args[0], func(e plan.Expr) bool { _, isColumn := e.(*plan.Ref); return isColumn }) {
		return ask(c)
	} else if _, err := c.constant(0, types.Value{}); err != nil {
		return err
	}
	name, known := c.known(0)
	if !known {
		return nil
	}
	if c.env.Setting != nil {
		if value, ok := c.env.Setting(name.Text); ok {
			c.yields(types.TextValue(value))
			return nil
		}
	}
	optional, err := c.constant(1, types.BoolValue(true))
	if err == nil && optional.Int == 0 {
		return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name.Text)
	}
	return err
}

func typeName(name func(types.Type) string) rule {
	return func(c *call) error {
		t := c.given[0].Type()
		if _, ok := c.given[0].(*plan.Param); ok || c.Name == "typeof" && !coerce.IsUntypedNull(c.given[0]) {
			t = c.arg(0)
		}
		text := name(t)
		if c.Result.Kind == types.Reg {
			text = types.RegText(t.OID(), text)
		}
		c.yields(types.TextValue(text))
		return nil
	}
}

// voidResult lets a call that never returns stand beside a value of any type.
func voidResult(c *call) error {
	c.Result = types.Of(types.Void)
	return nil
}
