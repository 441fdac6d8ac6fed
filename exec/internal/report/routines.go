package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/function"
	"deltad/internal/sqlerr"
)

// Routines is SHOW FUNCTIONS or SHOW PROCEDURES.
func Routines(_ context.Context, ex *run.Execution, r *ast.ShowRoutines) (*run.Result, error) {
	schema, err := ex.Names.FindHolder(r.In)
	if err != nil {
		return nil, err
	}
	matches, objects := likePattern(r.Like), ex.Txn.Catalog().AllRoutines(schema.ID)
	if temp := ex.Txn.TempSchema(); temp != nil && temp.ID != schema.ID {
		objects = append(objects, ex.Txn.Catalog().AllRoutines(temp.ID)...)
	}
	var names []string
	if r.System {
		names = slices.DeleteFunc(function.Names(ex.Settings.SQLDialect()), func(name string) bool { return !matches.MatchString(name) })
	}
	for _, o := range objects {
		if r.User && o.Routine.Procedure == r.Procedures && matches.MatchString(o.Name) && ex.Names.Sees(o) {
			names = append(names, routineName(ex, o))
		}
	}
	result := textResult(map[bool]string{false: "function", true: "procedure"}[r.Procedures])
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		result.AddText(name)
	}
	return result, nil
}

func routineName(ex *run.Execution, o *catalog.Object) string {
	if ex.Txn.IsTemporary(o) {
		return o.Name
	}
	return ex.Names.FullName(o)
}

// Routine is DESCRIBE FUNCTION or PROCEDURE. It shows each overload in turn.
func Routine(ctx context.Context, ex *run.Execution, r *ast.DescribeRoutine) (*run.Result, error) {
	var sections []section
	for _, o := range ex.Names.RoutinesNamed(r.Name) {
		own, err := routineSections(ctx, ex, o, r.Extended)
		if err := cmp.Or(ex.Names.Authorize(o, catalog.MayUse), err); err != nil {
			return nil, err
		}
		sections = append(sections, own...)
	}
	if name := strings.ToLower(r.Name.String()); sections == nil {
		sections = []section{{"Function", []string{name}}, {"Usage", function.Usage(ex.Settings.SQLDialect(), name)}}
		if sections[1].lines == nil {
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", r.Name).At(r.Name[0].Position())
		}
	}
	width := len(slices.MaxFunc(sections, func(a, b section) int { return len(a.label) - len(b.label) }).label)
	result := textResult("function_desc")
	for _, s := range sections {
		label := s.label + ":"
		for _, line := range s.lines {
			result.AddText(fmt.Sprintf("%-*s %s", width+1, label, line))
			label = ""
		}
	}
	return result, nil
}

// section is some lines under one label.
type section struct {
	label string
	lines []string
}

func routineSections(ctx context.Context, ex *run.Execution, o *catalog.Object, extended bool) (_ []section, failure error) {
	r := o.Routine
	lines := func(params ...catalog.Param) (lines []string) {
		width := 0
		for _, p := range params {
			width = max(width, len(p.Name))
		}
		for _, p := range params {
			typed, err := ex.Names.TypedParam(ctx, r, p)
			line := strings.TrimSpace(fmt.Sprintf("%-*s %s", width, p.Name, strings.ToUpper(cmp.Or(typed.Pseudo, typed.Type.Spark()))))
			if failure = cmp.Or(failure, err); extended && p.Default != "" {
				line += " DEFAULT " + p.Default
			}
			if extended && p.Comment != "" {
				line += " '" + p.Comment + "'"
			}
			lines = append(lines, line)
		}
		return lines
	}
	kind, inputs, outputs := "SCALAR", lines(r.Inputs()...), lines(r.Outputs()...)
	if r.Procedure {
		kind = "PROCEDURE"
	} else if r.Set {
		kind = "TABLE"
	}
	if inputs == nil {
		inputs = []string{"()"}
	}
	if outputs == nil {
		outputs = lines(r.Result())
	}
	sections := []section{{"Function", []string{routineName(ex, o)}}, {"Type", []string{kind}}, {"Input", inputs}, {"Returns", outputs}}
	if !extended {
		return sections, failure
	}
	access := "CONTAINS SQL"
	if r.Language != catalog.SQLReturn {
		access = "MODIFIES SQL DATA"
	} else if r.Reads != nil {
		access = "READS SQL DATA"
	}
	for _, pair := range [][2]string{
		{"Comment", o.Comment}, {"Deterministic", fmt.Sprint(r.Volatility != "v")}, {"Data Access", access}, {"Owner", o.Owner},
		{"Create Time", o.Created.In(ex.Settings.Zone()).Format(time.UnixDate)}, {"Body", r.Body},
	} {
		if pair[1] != "" {
			sections = append(sections, section{pair[0], []string{pair[1]}})
		}
	}
	return sections, failure
}
