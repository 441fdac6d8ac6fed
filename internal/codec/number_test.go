package codec

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"deltad/internal/sql/types"
)

// PostgreSQL sends no zero group at either end of a numeric, and gives zero the weight 0.
func TestBinaryNumericOfEveryScale(t *testing.T) {
	random, decoder := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for range 20000 {
		n, scale := new(big.Int), random.IntN(types.MaxPrecision+1)
		for range random.IntN(types.MaxPrecision + 1) {
			n.Add(n.Mul(n, big.NewInt(10)), big.NewInt(random.Int64N(10)*random.Int64N(2)))
		}
		if random.IntN(2) == 0 {
			n.Neg(n)
		}
		out := appendNumeric(nil, new(big.Int).Rsh(n, 64).Int64(), new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64(), scale)
		var got pgtype.Numeric
		require.NoError(t, decoder.Scan(pgtype.NumericOID, pgtype.BinaryFormatCode, out, &got))
		require.Equal(t, decimal.NewFromBigInt(n, -int32(scale)).String(), decimal.NewFromBigInt(got.Int, got.Exp).String())
		if n.Sign() == 0 {
			require.Equal(t, []byte{0, 0, 0, 0, 0, 0, 0, byte(scale)}, out)
			continue
		}
		require.EqualValues(t, scale, network.Uint16(out[6:]))
		require.NotZero(t, network.Uint16(out[8:]))
		require.NotZero(t, network.Uint16(out[len(out)-2:]))
	}
}
