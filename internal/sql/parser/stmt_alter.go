package parser

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// objectKind reads the kind of object that a statement is about.
func (p *parser) objectKind(statement string) ast.ObjectKind {
	if kind, ok := p.derivedKind(); ok {
		return kind
	}
	for _, kind := range []ast.ObjectKind{ast.TableObject, ast.ViewObject, ast.SequenceObject, ast.TypeObject, ast.DomainObject, ast.ExtensionObject} {
		if p.accept(kind.String()) {
			return kind
		}
	}
	kind, ok := p.namespaceKind()
	if !ok {
		p.refuse(statement+" ", lackingObjects...)
		p.unexpected()
	}
	return kind
}

func (p *parser) drop() ast.Statement {
	if p.expect("drop"); p.atRoleKind() {
		return p.dropRole()
	}
	if p.accept("owned", "by") {
		return &ast.DropOwned{Roles: listOf(p, p.role), Cascade: p.cascade()}
	}
	if p.accept("token") {
		return p.dropToken()
	}
	if p.accept("policy") {
		return p.dropPolicy()
	}
	if p.accept("trigger") {
		return p.changeTrigger("DROP TRIGGER")
	}
	if p.accept("flow") {
		return p.dropFlow()
	}
	if p.acceptAny("temporary", "temp") && p.acceptAny("variable", "var") {
		return &ast.DropVariable{IfExists: p.ifExists(), Name: p.variableName()}
	}
	if p.atRoutineKind() {
		return p.dropRoutine()
	}
	s := &ast.Drop{Kind: ast.IndexObject}
	if p.accept("index") {
		s.Concurrently = p.accept("concurrently")
	} else {
		s.Database, s.Kind = p.is("database") && p.dialect == ast.Postgres, p.objectKind("DROP")
	}
	s.IfExists = p.ifExists()
	s.Names = listOf(p, p.objectName)
	s.Database, s.Cascade = s.Database && !p.is("restrict"), p.cascade()
	s.Purge = p.accept("purge")
	if s.Force = s.Database && (p.accept("with") || p.is("(")); s.Force {
		p.inside("(", func() { p.expect("force") })
	}
	return s
}

func (p *parser) cascade() bool { return !p.accept("restrict") && p.accept("cascade") }

func (p *parser) comment() *ast.Comment {
	p.expect("comment", "on")
	s := &ast.Comment{Kind: ast.ColumnObject}
	var part ast.Name
	switch {
	case p.accept("column"):
	case p.accept("index"):
		s.Kind = ast.IndexObject
	case p.accept("constraint"):
		s.Kind, part = ast.ConstraintObject, ast.Name{p.ident()}
		p.expect("on")
		p.refuse("COMMENT ON a constraint of a ", "domain")
	default:
		s.Kind = p.objectKind("COMMENT ON")
	}
	s.Name = append(p.objectName(), part...)
	if p.expect("is"); !p.accept("null") {
		s.Text = p.str()
	}
	return s
}

// lackingAlterations are the changes that ALTER can make in PostgreSQL or Databricks, but not here.
var lackingAlterations = []string{
	"add partition", "add if not exists partition", "attach partition",
	"default collation", "detach partition", "disable", "drop foreign key", "drop if exists partition",
	"drop partition", "enable", "force", "inherit", "no", "owner to", "partition", "recover partitions",
	"replace columns", "reset", "set access method", "set dbproperties",
	"set fileformat", "set location", "set managed", "set owner to", "set properties",
	"set serde", "set serdeproperties", "set tablespace", "set tags", "set (", "unset tags",
}

func (p *parser) alter() ast.Statement {
	p.expect("alter")
	if s := p.alterDefault(); s != nil {
		return s
	}
	if p.atRoleKind() {
		return p.alterRole()
	}
	if p.accept("default", "privileges") {
		return p.defaultGrant()
	}
	if p.accept("trigger") {
		return p.changeTrigger("ALTER TRIGGER")
	}
	if p.accept("index") {
		return p.alterIndex()
	}
	if p.atRoutineKind() {
		return p.alterRoutine()
	}
	if p.accept("policy") {
		return p.alterPolicy()
	}
	kind := p.objectKind("ALTER")
	ifExists := p.ifExists()
	name := p.tableName()
	if kind.IsDerived() {
		if s := p.setSchedule(ast.SetSchedule{Kind: kind, Name: name, IfExists: ifExists}); s != nil {
			return s
		}
	}
	switch {
	case p.accept("owner", "to"), p.accept("set", "owner", "to"):
		return &ast.SetOwner{Kind: kind, Name: name, IfExists: ifExists, Owner: p.role()}
	case p.accept("rename", "to"):
		return &ast.Rename{Kind: kind, Name: name, To: p.objectName(), IfExists: ifExists}
	case kind != ast.CatalogObject && kind != ast.SchemaObject && p.accept("set", "schema"):
		return &ast.Rename{Kind: kind, Name: name, To: append(p.objectName(), name.Last()), IfExists: ifExists}
	case (kind == ast.CatalogObject || kind == ast.SchemaObject) && (p.accept("retain", "dropped") || p.accept("set", "retain", "dropped")):
		p.expect("to")
		return &ast.SetRetention{Kind: kind, Name: name, IfExists: ifExists, Hours: p.retention()}
	case p.isAny("enable", "disable", "inherit") && p.ahead(1).key == "predictive":
		s := &ast.SetOptimization{Kind: kind, Name: name, IfExists: ifExists}
		if verb := p.next().key; verb != "inherit" {
			s.Enabled = new(verb == "enable")
		}
		p.expect("predictive", "optimization")
		return s
	case kind == ast.TableObject && p.accept("set", "location"):
		return &ast.SetLocation{Table: name, IfExists: ifExists, Location: p.str()}
	case kind == ast.ViewObject && p.is("as"):
		return p.viewQuery(&ast.CreateView{Name: name, OrReplace: true, MustExist: true})
	case kind == ast.ViewObject && p.ahead(1).key == "(" && p.accept("set"):
		return &ast.SetViewOptions{View: name, IfExists: ifExists, Options: p.viewOptions("true")}
	case kind == ast.ViewObject && p.accept("reset"):
		return &ast.SetViewOptions{View: name, IfExists: ifExists, Options: p.viewOptions("")}
	case kind == ast.SequenceObject && !p.done():
		if p.is("set", "logged") || p.is("set", "unlogged") {
			p.next()
		}
		return &ast.AlterSequence{Sequence: name, IfExists: ifExists, SequenceOptions: p.sequenceOptions()}
	case kind == ast.TypeObject:
		return p.alterEnum(name)
	case kind == ast.DomainObject:
		return p.alterDomain(name)
	case kind == ast.ViewObject && p.isAny("rename", "alter"):
	case kind != ast.TableObject && !kind.IsDerived():
		prefix := "ALTER " + strings.ToUpper(kind.String()) + " ... "
		p.refuse(prefix, lackingAlterations...)
		p.refuse(prefix, "set", "unset", "alter", "rename", "with", "update", "add", "drop")
		p.unexpected()
	}
	s := &ast.AlterTable{Kind: kind, Table: name, IfExists: ifExists}
	// Spark lists several columns after one verb, where PostgreSQL repeats the verb.
	var more func(*ast.AlterTable)
	p.commas(func() {
		if more != nil && !p.isAny("add", "drop", "alter", "change", "rename", "set", "unset", "validate", "reset", "replica", "disable", "enable", "force", "no") {
			more(s)
		} else {
			more = p.alterAction(s)
		}
	})
	return s
}

// alterAction reads one action. If it is about a column, the result reads the same action for another column.
func (p *parser) alterAction(s *ast.AlterTable) (more func(*ast.AlterTable)) {
	if action := p.securityAction(); action != nil {
		s.Actions = append(s.Actions, action)
		return nil
	}
	action := p.tuning()
	if action == nil {
		action = p.switchTriggers()
	}
	if action == nil {
		p.refuse("ALTER TABLE ... ", lackingAlterations...)
		action = p.constraintAction()
	}
	switch {
	case action != nil:
	case p.accept("cluster", "by"):
		action = &ast.ClusterBy{Columns: p.clusterColumns()}
	case p.accept("add"):
		return p.columnActions(s, p.ifNotExists, p.addColumn)
	case p.is("drop", "feature") && startsFeature(p.ahead(2)):
		p.expect("drop", "feature")
		action = &ast.DropFeature{Name: p.featureName(), TruncateHistory: p.accept("truncate", "history")}
	case p.accept("apply", "replaced", "commit"):
		action = &ast.SettleReplaced{Apply: true}
	case p.accept("discard", "replaced", "commit"):
		action = &ast.SettleReplaced{}
	case p.accept("drop"):
		return p.columnActions(s, p.ifExists, p.dropColumn)
	case p.acceptAny("alter", "change"):
		p.accept("column")
		p.alterColumn(s)
		return p.alterColumn
	case p.accept("rename"):
		p.accept("column")
		column := p.name()
		p.expect("to")
		action = &ast.RenameColumn{Column: column, To: p.columnName()}
	case p.accept("unset"):
		p.expect("tblproperties")
		action = &ast.UnsetProperties{IfExists: p.ifExists(), Keys: bracketedList(p, p.optionKey)}
	default:
		p.expect("set", "tblproperties")
		action = &ast.SetProperties{Properties: p.options()}
	}
	s.Actions = append(s.Actions, action)
	return nil
}

// constraintAction reads an action on a constraint, or returns nil.
func (p *parser) constraintAction() ast.AlterAction {
	start := p.at
	switch {
	case p.accept("drop", "constraint"):
		return &ast.DropConstraint{IfExists: p.ifExists(), Name: p.ident(), Cascade: p.cascade()}
	case p.accept("drop", "primary", "key"):
		return &ast.DropConstraint{PrimaryKey: true, IfExists: p.ifExists(), Cascade: p.cascade()}
	case p.accept("validate", "constraint"):
		return &ast.ValidateConstraint{Name: p.ident()}
	case p.accept("rename", "constraint"):
		name := p.ident()
		p.expect("to")
		return &ast.RenameConstraint{Name: name, To: p.ident()}
	case p.accept("alter", "constraint"):
		action := &ast.AlterConstraint{Name: p.ident()}
		for more := true; more; {
			more = p.timing(&action.Timing)
		}
		return action
	case p.accept("add") && p.atConstraint():
		return &ast.AddConstraint{Constraint: p.tableConstraint()}
	}
	p.at = start
	return nil
}

// tuning reads an action that concerns only PostgreSQL's storage, planner or replication, or returns nil.
func (p *parser) tuning() ast.AlterAction {
	first := p.peek()
	switch {
	case p.accept("set", "logged"), p.accept("set", "unlogged"), p.accept("set", "without", "cluster"), p.accept("set", "without", "oids"),
		p.accept("set", "tablespace", "pg_default"):
	case p.accept("cluster", "on"), p.accept("replica", "identity", "using", "index"), p.accept("replica", "identity"):
		p.label()
	case p.is("set", "("), p.is("reset", "("):
		p.at += 2
	default:
		return nil
	}
	return &ast.Tuning{What: p.textFrom(first)}
}

func (p *parser) featureName() ast.Ident {
	if !p.peek().isName() {
		return ast.Ident{Name: p.str()}
	}
	name := p.ident()
	if p.accept("-", "preview") {
		name.Name += "-preview"
	}
	return name
}

// startsFeature tells DROP FEATURE name from dropping a column that is called feature.
func startsFeature(t *token) bool {
	return t.kind == stringToken || t.isName() && !strings.EqualFold(t.text, "cascade") && !strings.EqualFold(t.text, "restrict")
}

// columnActions reads what follows ADD or DROP: one column, or a list in brackets.
func (p *parser) columnActions(s *ast.AlterTable, guard func() bool, read func(*ast.AlterTable, bool)) func(*ast.AlterTable) {
	guarded := guard()
	p.acceptAny("column", "columns")
	guarded = guard() || guarded
	if p.is("(") {
		p.inside("(", func() { p.commas(func() { read(s, guarded) }) })
		return nil
	}
	read(s, guarded)
	return func(s *ast.AlterTable) { read(s, guarded) }
}

func (p *parser) addColumn(s *ast.AlterTable, ifNotExists bool) {
	path := p.name()
	add := &ast.AddColumn{IfNotExists: ifNotExists}
	add.Column = p.columnDef(path.Last(), &add.Constraints)
	if len(path) > 1 {
		add.Parent = path[:len(path)-1]
	}
	if placement := p.placement(); placement != nil {
		add.Placement = *placement
	}
	if s.Actions = append(s.Actions, add); add.Column.Mask != nil {
		add.Column.Mask.Column = path
		s.Actions = append(s.Actions, add.Column.Mask)
	}
}

func (p *parser) dropColumn(s *ast.AlterTable, ifExists bool) {
	s.Actions = append(s.Actions, &ast.DropColumn{Column: p.name(), IfExists: ifExists, Cascade: p.cascade()})
}

func (p *parser) placement() *ast.Placement {
	switch {
	case p.accept("first"):
		return &ast.Placement{First: true}
	case p.accept("after"):
		return &ast.Placement{After: new(p.ident())}
	}
	return nil
}

func (p *parser) alterColumn(s *ast.AlterTable) {
	c := &ast.AlterColumn{Column: p.name()}
	if p.accept("set", "mask") {
		s.Actions = append(s.Actions, p.mask(c.Column))
		return
	} else if p.accept("drop", "mask") {
		s.Actions = append(s.Actions, &ast.SetFilter{Column: c.Column})
		return
	}
	s.Actions = append(s.Actions, c)
	if first := p.peek(); p.accept("set", "statistics") || p.accept("set", "storage") || p.accept("set", "compression") || p.is("set", "(") || p.is("reset", "(") {
		for !p.done() && !p.is(",") {
			p.next()
		}
		s.Actions = append(s.Actions, &ast.Tuning{What: p.textFrom(first)})
		return
	}
	p.refuse("ALTER COLUMN ... ", "set expression", "set tags", "unset tags")
	// Hive's form gives the column's new name, which is mostly the old one, and its type.
	same := p.peek().isName() && strings.EqualFold(p.peek().text, c.Column.Last().Name)
	if typeFollows := startsType(p.ahead(1)); same && typeFollows || !p.columnChange(c) {
		if !typeFollows {
			p.unexpected()
		}
		if to := p.ident(); !same {
			s.Actions = append(s.Actions, &ast.RenameColumn{Column: c.Column, To: to})
		}
		p.newType(c)
	}
	for more := true; more; {
		more = p.columnChange(c)
	}
}

func (p *parser) newType(c *ast.AlterColumn) {
	c.Type = new(types.Type)
	*c.Type, c.SecondDigits = p.columnType()
}

func (p *parser) columnChange(c *ast.AlterColumn) bool {
	switch {
	case p.accept("type"), p.accept("set", "data", "type"):
		if p.newType(c); p.accept("collate") {
			c.Collation = p.collation()
		}
		if p.accept("using") {
			c.Using = p.parseExpr()
		}
	case p.accept("drop", "expression"):
		c.DropExpression, c.IfExists = true, p.ifExists()
	case p.accept("comment"):
		c.Comment = new(p.str())
	case p.accept("set", "not", "null"), c.Type != nil && p.accept("not", "null"):
		c.NotNull = new(true)
	case p.accept("drop", "not", "null"):
		c.NotNull = new(false)
	case p.accept("set", "default"):
		c.SetDefault, c.DefaultText = p.written(p.constantExpr)
		c.DropDefault = false
	case p.accept("drop", "default"):
		c.SetDefault, c.DropDefault = nil, true
	case p.isAny("first", "after"):
		c.Placement = p.placement()
	default:
		return p.identityChange(c)
	}
	return true
}
