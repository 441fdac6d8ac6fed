package server

import (
	"bytes"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/internal/sqlerr"
)

type recordedSocket struct {
	net.Conn
	written []byte
	sizes   []int
}

func (s *recordedSocket) Write(p []byte) (int, error) {
	s.written, s.sizes = append(s.written, p...), append(s.sizes, len(p))
	return len(p), nil
}

func (*recordedSocket) SetWriteDeadline(time.Time) error { return nil }

func TestALongResultTakesFewWritesAndLeavesNoLargeBuffer(t *testing.T) {
	for limit, largest := range map[time.Duration]int{0: longFlushSize, time.Minute: 2 * flushSize} {
		socket := &recordedSocket{}
		out := outbox{socket: socket, aborting: t.Context(), limit: func() (time.Duration, *sqlerr.Error) { return limit, nil }}
		for range 2 {
			*socket = recordedSocket{}
			var want []byte
			for i := range 2 * longResult / 128 {
				row := bytes.Repeat([]byte{byte(i % 251)}, 128)
				want, out.pending = append(want, row...), append(out.pending, row...)
				require.NoError(t, out.flushIfFull())
			}
			require.NoError(t, out.flush())
			require.True(t, bytes.Equal(want, socket.written))
			require.Equal(t, flushSize, socket.sizes[0])
			require.Equal(t, largest, slices.Max(socket.sizes))
			require.LessOrEqual(t, cap(out.pending), 4*flushSize)
		}
	}
}
