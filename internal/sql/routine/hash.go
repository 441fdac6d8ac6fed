package routine

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// murmur is the 32-bit Murmur3 hash as Spark computes it: each byte after the last whole word counts as a word.
func murmur(data []byte, seed uint32) uint32 {
	h := seed
	for rest := data; len(rest) > 0; {
		word, size := uint32(int8(rest[0])), 1
		if len(rest) >= 4 {
			word, size = binary.LittleEndian.Uint32(rest), 4
		}
		h = bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
		rest = rest[size:]
	}
	h ^= uint32(len(data))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// Hash is Spark's hash. Each value follows a letter: i and l for integers of 32 and 64 bits, f and d for such floats,
// and b for bytes. NULL is empty.
func Hash(args []string) (string, bool, error) {
	h := uint32(hashSeed)
	for _, arg := range args {
		if arg != "" {
			h = murmur(hashedBytes(arg), h)
		}
	}
	return itoa(int64(int32(h))), true, nil
}

// XXHash64 is Spark's xxhash64, of values as Hash takes them.
func XXHash64(args []string) (string, bool, error) {
	h := uint64(hashSeed)
	for _, arg := range args {
		if arg != "" {
			digest := xxhash.NewWithSeed(h)
			_, _ = digest.Write(hashedBytes(arg)) // it cannot fail
			h = digest.Sum64()
		}
	}
	return itoa(int64(h)), true, nil
}

const hashSeed = 42

func hashedBytes(arg string) []byte {
	switch arg[0] {
	case 'b':
		return bytesOf(arg[1:])
	case 'i':
		return binary.LittleEndian.AppendUint32(nil, uint32(whole(arg[1:])))
	case 'l':
		return binary.LittleEndian.AppendUint64(nil, uint64(whole(arg[1:])))
	}
	f, err := strconv.ParseFloat(arg[1:], 64)
	if err != nil || math.IsNaN(f) { // Java has one NaN, and Spark one zero
		f = math.Float64frombits(0x7ff8 << 48)
	} else if f == 0 {
		f = 0
	}
	if arg[0] == 'f' {
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f))
}

// generator is the xorshift generator of Spark's rand.
type generator struct {
	sync.Mutex
	state uint64
}

var generators = remembered(func(key [2]string) (*generator, error) {
	seed := binary.BigEndian.AppendUint64(nil, uint64(whole(key[0])))
	low := murmur(seed, 0x3c074a61)
	return &generator{state: uint64(murmur(seed, low))<<32 | uint64(low)}, nil
})

func (g *generator) next(count int) uint64 {
	g.state ^= g.state << 21
	g.state ^= g.state >> 35
	g.state ^= g.state << 4
	return g.state & (1<<count - 1)
}

// Random is rand(seed, the name of the sequence, ...): the next number of that sequence.
func Random(args []string) (string, bool, error) {
	g, _ := generators([2]string{args[0], args[1]})
	g.Lock()
	defer g.Unlock()
	return strconv.FormatFloat(float64(g.next(26)<<27+g.next(27))/(1<<53), 'g', -1, 64), true, nil
}
