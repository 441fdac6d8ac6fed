package load

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/internal/sql/types"
)

func TestPlainValuesAreThoseOfTheFullParser(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"0", "1", "9", "99999", "-", ".", "+", " ", "2024-", "0000-", "02-", "12-", "29", "30", "31", "00", "2023-02-", "2024-04-", "2024-13-"}
	for _, typ := range []types.Type{
		types.Of(types.SmallInt), types.Of(types.Int), types.Of(types.BigInt), types.Of(types.Date),
		types.DecimalOf(5, 2), types.DecimalOf(3, 3), types.DecimalOf(4, 0), types.DecimalOf(38, 9), types.DecimalOf(38, 20),
	} {
		for range 30000 {
			text := ""
			for range random.IntN(6) {
				text += pieces[random.IntN(len(pieces))]
			}
			if got, ok := plainValue(text, &typ); ok {
				want, err := types.Parse(text, typ, nil)
				require.NoError(t, err, text)
				if typ.Kind == types.Decimal {
					want.Int = want.Decimal.Shift(int32(typ.Scale)).IntPart()
				}
				require.Equal(t, want.Int, got, text)
			}
		}
	}
}
