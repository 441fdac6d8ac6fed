package duckdb

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var (
	// readAs takes an OID, whether a failure is NULL, and text. It gives the value's own text, or the number of a tid.
	readAs = InGo(func(args []string) (string, bool, error) {
		oid, _ := strconv.ParseUint(args[0], 10, 32) // we wrote it
		t, _ := types.FromOID(uint32(oid))
		v, err := types.Parse(args[2], t, nil)
		switch {
		case err != nil && args[1] == "true":
			return "", false, nil
		case t.Alias == types.Tid:
			return strconv.FormatInt(v.Int, 10), true, err
		}
		return v.Text, true, err
	})
	networkOf = InGo(func(args []string) (string, bool, error) {
		p, err := types.NetworkOf(args[0])
		return types.NetworkText(p.Masked(), types.Cidr), true, err
	})
	tsvectorSortKey = InGo(func(args []string) (string, bool, error) {
		lexemes, err := types.Lexemes(args[0])
		return hex.EncodeToString(types.TSVectorKey(lexemes)), true, err
	})
	// networkSortKey orders by family, by the bits under the mask, a network before those within it, and by address.
	networkSortKey = InGo(func(args []string) (string, bool, error) {
		p, err := types.NetworkOf(args[0])
		address := p.Addr().AsSlice()
		key := []byte{byte('A' + len(address))}
		for i := range p.Bits() {
			key = append(key, '1'+address[i/8]>>(7-i%8)&1)
		}
		return string(hex.AppendEncode(append(key, '0'), address)), true, err
	})
)

// labels is the list of an enum's values. It is in hexadecimal, so that it may stand in a template.
func labels(t types.Type) string {
	return "CAST([" + join(t.Defined.Labels, ", ", func(label string) string { return "decode(" + blob(label) + ")" }) + "] AS VARCHAR[])"
}

// rank puts last what another engine has stored that is no value of the enum.
func rank(x string, t types.Type) string {
	return unlessNull(x, "coalesce(list_position("+labels(t)+", "+x+"), "+strconv.Itoa(len(t.Defined.Labels)+1)+")")
}

// toTextual converts to a type that IsTextual, or to a tid.
func (c converter) toTextual(x string, from, to types.Type) string {
	if from.Kind == types.Inet && to.Kind == types.Cidr {
		return networkOf(x)
	}
	switch x = c.text(x, from, textType); to.Kind {
	case types.Citext:
		return x
	case types.Enumerated:
		invalid := c.reject(sqlerr.InvalidTextRepresentation, "invalid input value for enum "+to.Name()+`: "`, x, `'"'`)
		return "(CASE WHEN NOT list_contains(" + labels(to) + ", " + x + ") THEN " + invalid + " ELSE " + x + " END)"
	default:
		return cast(readAs(fmt.Sprintf("'%d'", to.OID()), fmt.Sprintf("'%t'", c.Try), x), to)
	}
}

// inetText adds the mask that an INET's own text leaves out.
func inetText(x string) string {
	return with("($1 || CASE WHEN contains($1, '/') THEN '' WHEN contains($1, ':') THEN '/128' ELSE '/32' END)", x)
}

func tidText(x string) string {
	return fmt.Sprintf("('(' || (%s >> %d) || ',' || (%[1]s & %[3]d) || ')')", x, types.TidOffsetBits, 1<<types.TidOffsetBits-1)
}
