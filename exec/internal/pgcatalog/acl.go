package pgcatalog

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"deltad/catalog"
	"deltad/internal/sqlerr"
)

// right is a privilege as an aclitem has it.
type right struct {
	letter, name string
	of           catalog.Privileges
}

const onTables = catalog.OnData | catalog.MayReference | catalog.MayTrigger

// rightsInOrder has TRUNCATE, which deltad does not keep apart, for whoever has all the others on a table.
var rightsInOrder = []right{
	{"a", "INSERT", catalog.MayInsert}, {"r", "SELECT", catalog.MaySelect}, {"w", "UPDATE", catalog.MayUpdate}, {"d", "DELETE", catalog.MayDelete},
	{"D", "TRUNCATE", onTables}, {"x", "REFERENCES", catalog.MayReference}, {"t", "TRIGGER", catalog.MayTrigger}, {"X", "EXECUTE", 0},
	{"U", "USAGE", catalog.MayUse}, {"C", "CREATE", catalog.MayCreate}, {"T", "TEMPORARY", 0}, {"c", "CONNECT", 0},
}

// startingRights has, by acldefault's letter for a kind of object, what its owner and what everybody has at first.
var startingRights = map[string]struct{ owner, public string }{
	"r": {"arwdDxt", ""}, "s": {"rwU", ""}, "d": {"CTc", "Tc"}, "f": {"X", "X"}, "l": {"U", "U"}, "L": {"rw", ""}, "n": {"UC", ""},
	"t": {"C", ""}, "F": {"U", ""}, "S": {"U", ""}, "T": {"U", "U"}, "c": {}, "p": {"sA", ""},
}

var kindLetters = map[catalog.Kind]string{
	catalog.KindTable: "r", catalog.KindView: "r", catalog.KindSequence: "s", catalog.KindCatalog: "d", catalog.KindSchema: "n",
	catalog.KindType: "T", catalog.KindRoutine: "f",
}

func aclItem(role, letters, grantor string) string {
	name := func(role string) string {
		if strings.ContainsFunc(role, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
			return `"` + strings.ReplaceAll(role, `"`, `""`) + `"`
		}
		return role
	}
	return either(role == catalog.Public, "", name(role)).text + "=" + letters + "/" + name(grantor)
}

// entryItem spells a grant on an object of a kind.
func entryItem(e catalog.Entry, kind catalog.Kind, owner string) string {
	var letters string
	for _, r := range rightsInOrder {
		switch {
		case kind == catalog.KindCatalog && r.letter == "U", kind == catalog.KindRoutine && r.letter != "X":
			continue
		case kind == catalog.KindCatalog && (r.letter == "T" || r.letter == "c"):
			r.of = catalog.MayUse
		case kind == catalog.KindRoutine:
			r.of = e.Privileges
		}
		if r.of != 0 && r.of&^e.Privileges == 0 {
			letters += r.letter + either(r.of&^e.Options == 0, "*", "").text
		}
	}
	return aclItem(e.Role, letters, cmp.Or(e.Grantor, owner))
}

func startingItems(kind, owner string) (items []string) {
	start := startingRights[kind]
	if start.public != "" {
		items = append(items, aclItem(catalog.Public, start.public, owner))
	}
	if start.owner != "" {
		items = append(items, aclItem(owner, start.owner, owner))
	}
	return items
}

// accessList spells the grants on an object, or on one of its columns. It is NULL while they are those of acldefault.
func (s *system) accessList(o *catalog.Object, column string) cell {
	if o == nil {
		return null
	}
	owner := s.ownerOf(o)
	var items []string
	if column == "" {
		items = append(items, aclItem(owner, startingRights[kindLetters[o.Kind]].owner, owner))
	}
	for _, e := range o.AllGrants() {
		if strings.EqualFold(e.Column, column) && (e.Role != owner || column != "") {
			items = append(items, entryItem(e, o.Kind, owner))
		}
	}
	changed := !slices.Equal(slices.Sorted(slices.Values(items)), slices.Sorted(slices.Values(startingItems(kindLetters[o.Kind], owner))))
	return when(items != nil && changed, array(items))
}

func defaultAccessLists(s *system) (rows []row) {
	for _, o := range s.ex.Txn.Catalog().Tree(s.directory().database) {
		for i, first := range o.DefaultGrants {
			alike := func(d catalog.DefaultGrant) bool { return d.Creator == first.Creator && d.Kind == first.Kind }
			if slices.IndexFunc(o.DefaultGrants, alike) != i {
				continue
			}
			owner, kind := ownerName(first.Creator), kindLetters[first.Kind]
			var items []string
			if o.Kind == catalog.KindCatalog { // such a list takes the place of acldefault's, and a schema's adds to it
				items = startingItems(kind, owner)
			}
			for _, d := range o.DefaultGrants {
				if item := entryItem(d.Entry, d.Kind, owner); alike(d) && d.Closed {
					items = slices.DeleteFunc(items, func(item string) bool { return item[0] == '=' })
				} else if alike(d) && !slices.Contains(items, item) {
					items = append(items, item)
				}
			}
			rows = append(rows, record{
				"oid": number(partOID(oid(o.ID), uint32(i))), "defaclrole": number(roleOID(owner)), "defaclacl": array(items),
				"defaclnamespace": when(o.Kind == catalog.KindSchema, number(o.ID)), "defaclobjtype": either(kind == "s", "S", kind),
			}.row)
		}
	}
	return rows
}

// defaultAccessList is acldefault.
func defaultAccessList(s *system, args []string) (cell, error) {
	if _, known := startingRights[args[0]]; !known {
		return null, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized object type abbreviation: %s", args[0])
	}
	return arrayText(startingItems(args[0], cmp.Or(s.roleName(oidOf(args[1])), args[1]))), nil
}

var aclItemForm = regexp.MustCompile(`("(?:[^"]|"")*"|[^\s="]*)=([A-Za-z*]*)/("(?:[^"]|"")*"|[^\s"]+)`)

// explodedAccessList is aclexplode, from items between blanks to JSON.
func explodedAccessList(_ *system, args []string) (cell, error) {
	type grant struct {
		Grantor   oid    `json:"grantor"`
		Grantee   oid    `json:"grantee"`
		Privilege string `json:"privilege_type"`
		Grantable bool   `json:"is_grantable"`
	}
	role := func(name string) oid {
		if name == "" {
			return 0
		} else if name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		return roleOID(name)
	}
	grants := []grant{}
	for _, item := range aclItemForm.FindAllStringSubmatch(args[0], -1) {
		for _, r := range rightsInOrder {
			if strings.Contains(item[2], r.letter) {
				grants = append(grants, grant{role(item[3]), role(item[1]), r.name, strings.Contains(item[2], r.letter+"*")})
			}
		}
	}
	encoded, err := json.Marshal(grants)
	return text(string(encoded)), err
}

// grantRows shows the owner's rights on an object, and the grants that reach it or one of its columns, as far as they concern
// the user. Only the privileges among shown count. cells gives the other columns.
func (s *system) grantRows(o *catalog.Object, column string, shown catalog.Privileges, cells row) (rows []row) {
	state, viewer, owner := s.ex.Txn.Catalog(), s.ex.Names.Actor(), bootstrapName
	if o != nil {
		owner = ownerName(o.Owner)
	}
	seen := map[[3]string]bool{}
	add := func(e catalog.Entry) {
		grantor := cmp.Or(e.Grantor, owner)
		if o != nil && e.Role != catalog.Public && !viewer.IsMember(e.Role) && !viewer.IsMember(grantor) && viewer.Holds(o)&catalog.Owns == 0 {
			return
		}
		for _, r := range rightsInOrder {
			key := [3]string{e.Role, grantor, r.name}
			if r.of == 0 || r.of&^(e.Privileges&shown) != 0 || seen[key] {
				continue
			}
			own := record{
				"grantor": text(grantor), "grantee": either(e.Role == catalog.Public, "PUBLIC", e.Role), "privilege_type": text(r.name),
				"is_grantable": yesNo(r.of&^e.Options == 0), "with_hierarchy": yesNo(r.name == "SELECT"),
			}
			seen[key], rows = true, append(rows, func(name string) cell { return cmp.Or(own[name], cells(name)) })
		}
	}
	add(catalog.Entry{Role: owner, Privileges: shown, Options: shown})
	for holder := o; holder != nil; holder = state.Get(holder.Parent) {
		for _, e := range holder.AllGrants() {
			if holder != o {
				e.Privileges &= catalog.OnData
			}
			if e.Column == "" || strings.EqualFold(e.Column, column) {
				add(e)
			}
		}
	}
	return rows
}

func tablePrivileges(r *relation) []row { return r.s.grantRows(r.object, "", onTables, placed(r, nil)) }

func columnPrivileges(r *relation) (rows []row) {
	for _, c := range r.outline() {
		rows = append(rows, r.s.grantRows(r.object, c.name, catalog.OnColumns, placed(r, record{"column_name": text(c.name)}))...)
	}
	return rows
}

func usagePrivileges(s *system) (rows []row) {
	add := func(o *catalog.Object, in *schema, kind string) {
		rows = append(rows, s.grantRows(o, "", catalog.MayUse, record{
			"object_catalog": text(s.databaseName()), "object_schema": text(s.schemaName(in)), "object_name": text(o.Name), "object_type": text(kind),
		}.row)...)
	}
	for _, r := range s.directory().relations {
		if r.sequence != nil {
			add(r.object, r.schema, "SEQUENCE")
		}
	}
	for _, t := range s.definedTypes() {
		if t.isDomain() {
			add(t.object, t.in, "DOMAIN")
		}
	}
	return rows
}

// toRoles leaves out the grants to everybody.
func toRoles[T any](rows func(T) []row) func(T) []row {
	return func(of T) []row {
		return slices.DeleteFunc(rows(of), func(r row) bool { return r("grantee").text == "PUBLIC" })
	}
}
