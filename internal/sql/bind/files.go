package bind

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// readFiles binds read_files('location', option => value, ...). The columns depend on the files, so all its
// arguments are literals.
func (s *site) readFiles(t *ast.TableFunction) (plan.Node, *Scope, error) {
	if s.env.Files == nil || t.Ordinality {
		return nil, nil, sqlerr.Unsupported("read_files here").At(t.Call.Position())
	}
	usage := errorAt(t.Call, sqlerr.InvalidParameterValue, "read_files takes a location and then options as name => value, all of them literals")
	var options []ast.Option
	for i, arg := range t.Call.Args {
		literal, ok := arg.Value.(*ast.Literal)
		if ref, isName := arg.Value.(*ast.ColumnRef); isName && len(ref.Name) == 1 && ref.Name[0].Quoted { // "csv" can only be Spark's string
			literal, ok = &ast.Literal{Pos: ref.Pos, Kind: ast.StringLiteral, Text: ref.Name[0].Raw}, true
		}
		if !ok || literal.Kind == ast.NullLiteral || (i == 0) != (arg.Name == nil) {
			return nil, nil, usage
		}
		option := ast.Option{Pos: literal.Pos, Value: literal.Text}
		if i > 0 {
			option.Key = arg.Name.Raw
		}
		if slices.ContainsFunc(options, func(o ast.Option) bool { return strings.EqualFold(o.Key, option.Key) }) {
			return nil, nil, errorAt(literal, sqlerr.SyntaxError, "option %s is given twice", option.Key)
		}
		options = append(options, option)
	}
	if options == nil {
		return nil, nil, usage
	}
	if t.Rescues && !t.Stream {
		options = append(options, ast.Option{Pos: t.Call.Pos, Key: ast.RescuedColumn})
	}
	files, err := s.env.Files(s.ctx, options[0].Value, options[1:], t.Stream)
	if err != nil {
		return nil, nil, err
	}
	scope, err := aliased(files, t.Alias)
	return files.Node, scope, err
}

func isReadFiles(t *ast.TableFunction) bool { return functionName(t.Call) == "read_files" }
