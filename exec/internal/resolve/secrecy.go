package resolve

import (
	"cmp"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sqlerr"
)

// Secrecy is what an execution knows of the things that it reads and its user may not.
type Secrecy struct {
	// Hidden is set once it has reached such a table or file.
	Hidden bool
	// Quotes is set from the moment that an error could quote one of their values.
	Quotes bool
}

// MayRead reports whether the user may select all that a table has.
func (n *Names) MayRead(ref txn.Ref) bool { return !n.isSecret(ref.ID) }

// isSecret reports whether the actor may not read a table or, given zero, what is outside the catalog.
func (n *Names) isSecret(id catalog.ID) bool {
	if n.IsRestricted(id) {
		return true
	} else if n.Trusted && n.view == nil {
		return false
	}
	if o := n.Txn.Catalog().Get(id); o != nil {
		return n.Authorize(o, catalog.MaySelect) != nil
	}
	return !n.Actor().Admin
}

// isSecret is that of Names, in the text of a view or else in the user's own. The plan then rests on the answer.
func (r *Resolver) isSecret(view *catalog.Object, id catalog.ID) bool {
	s := secret{view, id, r.root.in(view).isSecret(id)}
	if !slices.Contains(r.result.secrets, s) {
		r.result.secrets = append(r.result.secrets, s)
	}
	return s.secret
}

// reach notes that the statement reads a table or, given zero, a file, and reports whether its user may not.
func (r *Resolver) reach(id catalog.ID) bool {
	hidden := r.isSecret(nil, id)
	if hidden {
		r.reached = append(r.reached, id)
	}
	return hidden
}

// Conceal returns an error without its text, if that could name a file or quote a value that the user may not read.
func (s *Secrecy) Conceal(e *sqlerr.Error) *sqlerr.Error {
	switch {
	case s.Hidden && (e.IsFault() || e.Code == sqlerr.UndefinedFile):
		return concealed(e, "could not read or write a file")
	case e.Code == sqlerr.InsufficientPrivilege && e.Table != "": // that of row security
		return e
	case !s.Quotes, hasClass(e, "08", "0A", "21", "23", "25", "40", "44", "53", "55", "57", "P0"): // these quote no input, or what a routine's author chose to
		return e
	}
	return concealed(e, cmp.Or(plainMessages[e.Code], "could not use a value or file"))
}

// plainMessages words the commonest errors without their values.
var plainMessages = map[sqlerr.Code]string{
	sqlerr.DivisionByZero: "division by zero", sqlerr.NumericValueOutOfRange: "value out of range",
	sqlerr.InvalidTextRepresentation: "invalid input syntax", sqlerr.StringDataRightTruncation: "value too long",
	sqlerr.InvalidDatetimeFormat: "invalid input syntax for a date or time", sqlerr.DatetimeFieldOverflow: "date or time out of range",
}

func concealed(e *sqlerr.Error, message string) *sqlerr.Error {
	return &sqlerr.Error{Code: e.Code, Message: message, Detail: "The whole error takes SELECT on all the rows of every table that the statement reads."}
}

func hasClass(e *sqlerr.Error, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(string(e.Code), class) })
}
