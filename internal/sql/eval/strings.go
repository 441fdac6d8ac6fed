package eval

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Kernels of the functions of text.
var (
	// Join is NULL if any part is, and Concat skips those parts.
	Join   = &plan.Kernel{Compute: join}
	Concat = &plan.Kernel{Compute: join, TakesNulls: true}

	Length = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		out.Int = int64(utf8.RuneCountInString(args[0].Text))
		return true
	}}

	Lower     = ofASCII(strings.ToLower)
	Upper     = ofASCII(strings.ToUpper)
	Trim      = trimming(strings.Trim)
	TrimLeft  = trimming(strings.TrimLeft)
	TrimRight = trimming(strings.TrimRight)

	// Like takes the text, a pattern that does not use the escape character, and that character.
	Like = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		text, pattern, escape := args[0].Text, args[1].Text, args[2].Text
		if escape != "" && strings.Contains(pattern, escape) || len(text)*len(pattern) > 1<<14 {
			return false
		}
		return yield(out, truth(like(text, pattern)))
	}}

	RandomUUID = &plan.Kernel{Compute: func(out *types.Value, _ []*types.Value) bool {
		id, err := uuid.NewRandom()
		out.Text = id.String()
		return err == nil
	}}
)

func join(out *types.Value, args []*types.Value) bool {
	var text strings.Builder
	for _, v := range args {
		if !v.Null {
			text.WriteString(v.Text)
		}
	}
	out.Text = text.String()
	return true
}

// ofASCII declines other text, whose cases depend on the dialect and on the version of Unicode.
func ofASCII(change func(string) string) *plan.Kernel {
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		out.Text = change(args[0].Text)
		return utf8.RuneCountInString(args[0].Text) == len(args[0].Text)
	}}
}

func trimming(trim func(text, cutset string) string) *plan.Kernel {
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		out.Text = trim(args[0].Text, " ")
		return true
	}}
}

// like goes back to the last % when a match fails, and lets that take one more character.
func like(text, pattern string) bool {
	t, p, retryT, retryP := 0, 0, 0, -1
	width := func(at int) int {
		_, n := utf8.DecodeRuneInString(text[at:])
		return n
	}
	for t < len(text) {
		switch more := p < len(pattern); {
		case more && pattern[p] == '%':
			p++
			retryT, retryP = t, p
		case more && pattern[p] == '_':
			t, p = t+width(t), p+1
		case more && pattern[p] == text[t]:
			t, p = t+1, p+1
		case retryP < 0:
			return false
		default:
			retryT += width(retryT)
			t, p = retryT, retryP
		}
	}
	return strings.Trim(pattern[p:], "%") == ""
}

// Matches returns the kernel of a test for a constant pattern in the engine's syntax, which is also Go's. It declines
// all but ASCII without line breaks, where no dialect and no version of Unicode makes a difference.
func Matches(pattern string) *plan.Kernel {
	isPlain := func(text string) bool {
		return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || r < ' ' })
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil || !isPlain(pattern) {
		return nil
	}
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		text := args[0].Text
		return len(text)*len(pattern) <= 1<<16 && isPlain(text) && yield(out, truth(compiled.MatchString(text)))
	}}
}
