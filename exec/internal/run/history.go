package run

import (
	"encoding/json"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
)

// PredicateText is a condition as a table's history shows it: a JSON list of Spark SQL. One that Spark SQL cannot
// state, such as a subquery, is only mentioned.
func (ex *Execution) PredicateText(condition plan.Expr) string {
	if condition == nil {
		return "[]"
	}
	var text string
	condition, err := ex.Fill(condition)
	if err == nil {
		text, err = spark.Expr(condition)
	}
	if err != nil {
		text = "(not shown)"
	}
	return JSONList([]string{text})
}

// JSONList is a list of texts as a table's history shows it.
func JSONList(texts []string) string { return JSONText(append([]string{}, texts...)) }

// JSONText is a parameter of an operation as a table's history shows it.
func JSONText[T []string | map[string]string | []map[string]string](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings always encode
	return strings.TrimSpace(text.String())
}
