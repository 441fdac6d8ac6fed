package console

import (
	"context"
	"strings"
)

// amount is some files.
type amount struct{ Files, Bytes int64 }

func (a *amount) add(b amount) { a.Files, a.Bytes = a.Files+b.Files, a.Bytes+b.Bytes }

// files is what DESCRIBE FILE SIZES tells.
type files struct {
	// Now is the live files, of which OPTIMIZE would rewrite Optimizable and so leave After.
	Now, Optimizable, After amount
	// Expired is what VACUUM would delete now, and Retained what it would once the retention has passed.
	Expired, Retained amount
	// now and after count files by the bound of their size.
	now, after map[int64]int64
}

func (q *querier) files(ctx context.Context, n name) (*files, error) {
	rows, err := q.rows(ctx, "DESCRIBE FILE SIZES "+n.sql())
	f := &files{now: map[int64]int64{}, after: map[int64]int64{}}
	for _, r := range rows {
		state, below, a := r[0].Text, min(r[1].int(), lastClass), amount{r[2].int(), r[3].int()}
		if state == "settled" || state == "optimizable" {
			f.Now.add(a)
			f.now[below] += a.Files
		}
		if state == "settled" || state == "projected" {
			f.After.add(a)
			f.after[below] += a.Files
		}
		switch state {
		case "optimizable":
			f.Optimizable.add(a)
		case "expired":
			f.Expired.add(a)
		case "retained":
			f.Retained.add(a)
		}
	}
	return f, err
}

// The chart's classes grow by four. The last also takes all that are larger.
const firstClass, lastClass int64 = 4 << 10, 4 << 30

// These are in the units of the chart's viewBox.
const classWidth, barWidth, baseline, tallest = 64, 26, 170, 148

type class struct {
	Label  string
	Middle int64
	Bars   []bar
}

type bar struct {
	Series                             string
	Files, X, Y, Width, Height, Middle int64
}

// Chart lays out the bars. Those for after OPTIMIZE are left out if it would do nothing.
func (f *files) Chart() (classes []class) {
	most := int64(1)
	for below := firstClass; below <= lastClass; below *= 4 {
		most = max(most, f.now[below], f.after[below])
	}
	for below := firstClass; below <= lastClass; below *= 4 {
		c := class{Label: "< " + size(below), Middle: int64(len(classes))*classWidth + classWidth/2}
		if below == lastClass {
			c.Label = "≥ " + size(below/4)
		}
		c.Label = strings.Replace(c.Label, ".0", "", 1)
		draw := func(series string, n, x int64) {
			if height := max(2, n*tallest/most); n > 0 {
				c.Bars = append(c.Bars, bar{series, n, x, baseline - height, barWidth, height, x + barWidth/2})
			}
		}
		if f.Optimizable.Files == 0 {
			draw("now", f.now[below], c.Middle-barWidth/2)
		} else {
			draw("now", f.now[below], c.Middle-barWidth-1)
			draw("after", f.after[below], c.Middle+1)
		}
		classes = append(classes, c)
	}
	return classes
}

// share is a part of the bar of stored bytes, in percent.
type share struct {
	Series   string
	X, Width float64
}

// Shares divides the stored bytes into live, retained and expired.
func (f *files) Shares() []share {
	percent := func(a amount) float64 {
		return 100 * float64(a.Bytes) / float64(max(1, f.Now.Bytes+f.Retained.Bytes+f.Expired.Bytes))
	}
	live, retained := percent(f.Now), percent(f.Retained)
	return []share{{"now", 0, live}, {"retained", live, retained}, {"expired", live + retained, percent(f.Expired)}}
}
