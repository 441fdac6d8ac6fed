package function

import (
	"strconv"

	"slices"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func aggregates() []*entry {
	const (
		sumOfIntervals = "to_months(CAST(sum{" + intervalMonths + "} AS INTEGER)) + to_days(CAST(sum{" + intervalDays + "} AS INTEGER)) + " +
			"to_microseconds(CAST(sum{" + intervalMicros + "} AS BIGINT))"
		// Spark's quotient of decimals would be rounded twice, so the digits come from one of integers.
		total                 = "sum{CAST($1 AS DECIMAL(19,0))}"
		meanOfIntegersOnSpark = "CAST(" + total + " div count{$1} AS DECIMAL(19,0)) + 0.0000000000000001 * CAST((" + total + " % count{$1} * " +
			"20000000000000000 + if(" + total + " < 0, -1, 1) * count{$1}) div (2 * count{$1}) AS DECIMAL(17,0))"
		withNullsOnSpark = "if(count{1} = 0, NULL, transform(collect_list{named_struct('v', $1)}, x -> x.v))"
		joinedBytes      = "unhex(substr(string_agg{coalesce(hex($2), '') || hex($1), ''}, 1 + any_value{CASE WHEN $1 IS NOT NULL THEN length(coalesce(hex($2), '')) END}))"
		collected        = "coalesce(list_filter(list{$1}, lambda x: x IS NOT NULL), [])"
	)
	meanOfIntervals := inGo(routine.DivideInterval)("sum{"+intervalMonths+"}", "sum{"+intervalDays+"}", "CAST(sum{"+intervalMicros+"} AS BIGINT)", "count{$1}")
	return []*entry{
		fn("count", "-> bigint", same, "count{1}", "Number of rows: count(*)."),
		fn("count", "any -> bigint", same, same, "Number of values that are not NULL."),
		fn("count", "any, any... -> bigint", "", same, "Number of rows in which none is NULL.").with(countComplete),
		fn("count_if", "bool -> bigint", "count{CASE WHEN $1 THEN 1 END}", same, "Number of true values."),
		fn("approx_count_distinct", "any, double=0.05 -> bigint", "count{DISTINCT $1}", "count{DISTINCT $1}", "The number of distinct values; it is exact.").with(noDistinct),
		fn("sum", "I -> bigint", same, same, "Sum. In PostgreSQL's dialect that of bigints is numeric.").with(sumType),
		fn("sum", "numeric -> numeric", same, same, "").with(sumType),
		fn("sum", "real -> real", same, same, "").postgres().with(finiteTotal),
		fn("sum", "double -> double", same, same, "").with(finiteTotal),
		fn("sum", "interval -> interval", sumOfIntervals, "", "").with(noDistinct),
		fn("avg mean", "I -> numeric", "", meanOfIntegersOnSpark, "Mean, with 16 decimals.").postgres().with(integerMean),
		fn("avg mean", "I -> double", "CAST(sum{$1} AS DOUBLE) / count{$1}", same, "Mean.").sparkOnly(),
		fn("avg mean", "numeric -> numeric", "", same, "Mean, with about 20 decimals; in Spark's dialect with 4 more than the values.").with(decimalMean),
		fn("avg mean", "double -> double", same, same, "").with(finiteTotal),
		fn("avg mean", "interval -> interval", meanOfIntervals, "", "").with(noDistinct),
		fn("min", "T -> T", same, same, "The smallest value.").with(asText),
		fn("max", "T -> T", same, same, "The largest value.").with(asText),
		fn("min_by", "T, any -> T", "arg_min_null{$*}", same, "The first argument where the second is smallest."),
		fn("max_by", "T, any -> T", "arg_max_null{$*}", same, "The first argument where the second is largest."),
		fn("first first_value", "T, bool=false -> T", "first{$1}", "first{$1}", "The first value; with true, the first that is not NULL.").with(nullsArgument),
		fn("last last_value", "T, bool=false -> T", "last{$1}", "last{$1}", "The last value; with true, the last that is not NULL.").with(nullsArgument),
		fn("any_value", "T, bool=true -> T", "any_value{$1}", "any_value{$1, true}", "Some value that is not NULL."),
		fn("bool_and every", "bool -> bool", same, same, "Whether all values are true."),
		fn("bool_or some any", "bool -> bool", same, same, "Whether any value is true."),
		fn("bit_and", "I -> I", same, same, "Bitwise and."),
		fn("bit_or", "I -> I", same, same, "Bitwise or."),
		fn("bit_xor", "I -> I", same, same, "Bitwise exclusive or."),
		fn("string_agg listagg", "text, text='' -> text", same, "listagg{$1, $2}", "Joins the values with a separator.").with(separatorArgument).grows(),
		fn("string_agg", "binary, binary -> binary", joinedBytes, "", "").postgres().with(noDistinct).grows(),
		fn("array_agg", "T -> T[]", "list{$1}", withNullsOnSpark, "The values as an array, NULLs too.").postgres().
			with(func(c *call) error { c.Result = types.Stacked(c.arg(0)); return nil }),
		fn("array_agg", "T -> T[]", collected, "collect_list{$1}", "As collect_list.").sparkOnly(),
		fn("collect_list", "T -> T[]", collected, same, "The values that are not NULL, as an array."),
		fn("collect_set", "T -> T[]", "coalesce(list_distinct(list{$1}), [])", same, "The distinct values that are not NULL, as an array."),
		fn("stddev_samp stddev std", "double -> double", same, same, "Standard deviation of a sample.").with(spread),
		fn("stddev_pop", "double -> double", same, same, "Standard deviation of a population.").with(spread),
		fn("var_samp variance", "double -> double", same, same, "Variance of a sample.").with(spread),
		fn("var_pop", "double -> double", same, same, "Variance of a population.").with(spread),
		fn("covar_samp", "double, double -> double", same, same, "Covariance of a sample."),
		fn("covar_pop", "double, double -> double", same, same, "Covariance of a population.").with(ofPairs),
		fn("corr", "double, double -> double", "CASE WHEN NOT isnan(corr{$*}) THEN corr{$*} END", "try_divide(regr_sxy{$*}, sqrt(regr_sxx{$*} * regr_syy{$*}))", "Correlation.").with(ofPairs),
		fn("regr_count", "double, double -> bigint", same, same, "Linear regression of the first argument on the second."),
		fn("regr_slope", "double, double -> double", "CASE WHEN NOT isnan(regr_slope{$*}) THEN regr_slope{$*} END", same, "Linear regression.").with(ofPairs),
		fn("regr_intercept", "double, double -> double", same, same, "Linear regression.").with(ofPairs),
		fn("regr_r2", "double, double -> double", same, same, "Linear regression.").with(ofPairs),
		fn("regr_avgx", "double, double -> double", same, same, "Linear regression."),
		fn("regr_avgy", "double, double -> double", same, same, "Linear regression."),
		fn("regr_sxx", "double, double -> double", same, same, "Linear regression."),
		fn("regr_syy", "double, double -> double", same, same, "Linear regression."),
		fn("regr_sxy", "double, double -> double", same, same, "Linear regression.").with(ofPairs),
		fn("skewness", "double -> double", "CASE WHEN var_pop{$1} > 0 THEN coalesce(skewness{$1} * (count{$1} - 2) / sqrt(count{$1} * (count{$1} - 1)), 0) END", same, "Skewness of a population."),
		fn("kurtosis", "double -> double", "kurtosis_pop{$1}", same, "Excess kurtosis of a population."),
		fn("try_sum", "I -> bigint", "TRY_CAST(sum{$1} AS BIGINT)", same, "Sum; NULL if that of integers overflows."),
		fn("try_sum", "numeric -> numeric", "sum{$1}", same, "").with(sumType),
		fn("try_sum", "double -> double", "sum{$1}", same, ""),
		fn("try_avg", "I -> double", "avg{$1}", same, "Mean."),
		fn("try_avg", "numeric -> numeric", "", same, "").with(decimalMean),
		fn("try_avg", "double -> double", "avg{$1}", same, ""),
		fn("median", "double -> double", same, same, "Median."),
		fn("percentile", "double, double -> double", "quantile_cont{$*}", same, "The value at a constant fraction, interpolated.").with(fractions(1)),
		fn("percentile", "double, double[] -> double[]", "quantile_cont{$*}", same, "").with(fractions(1)),
		fn("percentile_approx approx_percentile", "N, double, int=10000 -> N", "quantile_disc{$1, $2}", "", "The value at a constant fraction; it is exact.").with(fractions(1)),
		fn("percentile_approx approx_percentile", "N, double[], int=10000 -> N[]", "quantile_disc{$1, $2}", "", "").with(fractions(1)),
	}
}

func orderedSets() []*entry {
	return []*entry{
		fn("percentile_cont", "double, double -> double", "percentile_cont($1) WITHIN GROUP {}", "percentile_cont($1) WITHIN GROUP {}",
			"percentile_cont(fraction) WITHIN GROUP (ORDER BY x): the value at a constant fraction, interpolated.").with(fractions(0)),
		fn("percentile_disc", "double, T -> T", "percentile_disc($1) WITHIN GROUP {}", "", "The first value at or past the fraction.").with(fractions(0)),
		fn("percentile_cont", "double, interval -> interval", "", "", "Of intervals, in days and hours.").with(intervalPercentile),
		fn("percentile_cont", "double[], double -> double[]", "percentile_cont($1) WITHIN GROUP {}", "", "The same for several fractions.").with(fractions(0)),
		fn("percentile_disc", "double[], T -> T[]", "percentile_disc($1) WITHIN GROUP {}", "", "").with(fractions(0)),
		fn("mode", "T -> T", "mode() WITHIN GROUP {}", "", "The most frequent value."),
	}
}

// fractions is the rule that argument i be made of constants from 0 to 1.
func fractions(i int) rule {
	return func(c *call) error {
		if plan.Holds(c.Args[i], func(e plan.Expr) bool { _, isRef := e.(*plan.Ref); return isRef }) || plan.HasSubquery(c.Args[i]) {
			return sqlerr.Unsupported("%s with a fraction that is not a constant", c.Name)
		}
		outside := func(v types.Value) bool {
			return v.Float < 0 || v.Float > 1 || v.Decimal.IsNegative() || v.Decimal.InexactFloat64() > 1 || v.Int < 0 || v.Int > 1
		}
		if plan.Holds(c.Args[i], func(e plan.Expr) bool {
			k, ok := e.(*plan.Const)
			return ok && (e == c.Args[i] || c.arg(i).Kind == types.Array) && (outside(k.Value) || slices.ContainsFunc(k.Value.Elems, outside))
		}) {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "a percentile's fraction must be between 0 and 1")
		}
		return nil
	}
}

func intervalPercentile(c *call) error {
	const micros = "CAST(percentile_cont($1) WITHIN GROUP {} AS BIGINT)"
	c.Args[1] = step("("+intervalMonths+" * 30 + day($1)) * 86400000000 + "+intervalMicros, types.Of(types.Double), c.Args[1])
	c.DuckDB = "make_timestamp(" + micros + ") - make_timestamp(0)"
	return fractions(0)(c)
}

func asText(c *call) error {
	if c.Result.Kind == types.Varchar {
		c.Result = types.Of(types.Text)
	}
	return nil
}

func positive(i int, code sqlerr.Code) rule {
	return func(c *call) error {
		if n, known := c.known(i); known && n.Int < 1 {
			return sqlerr.New(code, "argument of %s must be greater than zero", c.Name)
		}
		return nil
	}
}

func countComplete(c *call) error {
	complete, row := &plan.And{}, &plan.MakeStruct{Struct: types.Of(types.Struct), Fields: c.Args}
	for i, arg := range c.Args {
		complete.Terms = append(complete.Terms, &plan.IsNull{Operand: arg, Not: true})
		row.Struct.Fields = append(row.Struct.Fields, types.Field{Name: "f" + strconv.Itoa(i), Type: arg.Type()})
	}
	c.DuckDB, c.Args = "count{$1}", []plan.Expr{&plan.Case{Whens: []plan.When{{Condition: complete, Result: row}}, Else: constOf(types.NullOf(row.Struct))}}
	return nil
}

func sumType(c *call) error {
	if t := c.arg(0); t.Kind == types.Decimal || t.Kind == types.BigInt && !c.spark() {
		t = coerce.AsDecimal(t)
		c.Result = types.DecimalOf(min(t.Precision+10, maxDigits), t.Scale)
		if c.arg(0).IsInteger() {
			c.Spark = "sum{CAST($1 AS DECIMAL(19,0))}"
		}
	}
	return nil
}

// noDistinct marks an aggregate that works on parts of its argument, to which DISTINCT would apply one by one.
func noDistinct(c *call) error {
	c.NoDistinct = true
	return nil
}

func nullsArgument(c *call) error {
	skip, err := c.constant(1, types.BoolValue(false))
	c.IgnoreNulls = skip.Int != 0
	return err
}

func separatorArgument(c *call) error {
	if c.computed(1) { // each value but the first follows its own separator
		c.NoDistinct, c.Spark = true, ""
		c.DuckDB = "substr(string_agg{coalesce($2, '') || $1, ''}, 1 + any_value{CASE WHEN $1 IS NOT NULL THEN length(coalesce($2, '')) END})"
		return nil
	}
	_, err := c.text(1, "")
	if c.null {
		c.Args[1] = textConst("")
	}
	return err
}

func windowFunctions() []*entry {
	var list []*entry
	for _, f := range [][2]string{
		{"row_number", "Number of the row in its partition."}, {"rank", "Rank, with gaps."}, {"dense_rank", "Rank, without gaps."},
	} {
		list = append(list, fn(f[0], "-> bigint", same, same, f[1]).postgres(), fn(f[0], "-> int", same, same, "").sparkOnly())
	}
	return append(list,
		fn("percent_rank", "-> double", same, same, "Rank, from 0 to 1."),
		fn("cume_dist", "-> double", same, same, "Share of the rows up to this one and its peers."),
		fn("ntile", "int -> int", same, same, "Number of the row's bucket, of so many.").with(positive(0, sqlerr.InvalidArgumentForNtile)),
		fn("lag", "T, int=1, T=null -> T", same, same, "The value so many rows before, or a default."),
		fn("lead", "T, int=1, T=null -> T", same, same, "The value so many rows after, or a default."),
		fn("first_value first", "T, bool=false -> T", "first_value{$1}", "first_value{$1}", "The first value of the frame.").with(nullsArgument),
		fn("last_value last", "T, bool=false -> T", "last_value{$1}", "last_value{$1}", "The last value of the frame.").with(nullsArgument),
		fn("nth_value", "T, int -> T", same, same, "The nth value of the frame.").with(positive(1, sqlerr.InvalidArgumentForNthValue)),
	)
}
