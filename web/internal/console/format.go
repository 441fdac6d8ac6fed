package console

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize"

	"deltad/internal/redact"
	"deltad/internal/sqlerr"
)

// These are the characters that a page shows of a value in a row, and of other text.
const maxValue, maxText = 200, 2000

func cut(text string, length int) string {
	for i := range text {
		if length--; length < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func number(n int64) string { return humanize.Comma(n) }

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// instant shortens the text of a timestamptz in UTC to seconds.
func instant(c cell) string { return c.Text[:min(len(c.Text), len("2006-01-02 15:04:05"))] }

// explain is empty for no error.
func explain(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		if text = e.Message; e.Detail != "" {
			text = strings.TrimSuffix(text, ".") + ". " + e.Detail
		}
	}
	return cut(redact.Text(text), maxText)
}
