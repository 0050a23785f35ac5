package main

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stampedConn knows when the kernel received the bytes that were last read. In a
// burst, requests wait for this server's one core, and that wait is real latency.
type stampedConn struct {
	net.Conn
	raw      syscall.RawConn
	control  [64]byte
	received atomic.Int64 // Unix nanoseconds
}

func (c *stampedConn) Read(p []byte) (n int, err error) {
	var controlSize int
	if waitErr := c.raw.Read(func(fd uintptr) bool {
		n, controlSize, _, _, err = unix.Recvmsg(int(fd), p, c.control[:], 0)
		return err != unix.EAGAIN
	}); waitErr != nil {
		return 0, waitErr
	}
	if err != nil || n == 0 {
		return 0, io.EOF
	}
	if messages, _ := unix.ParseSocketControlMessage(c.control[:controlSize]); len(messages) == 1 {
		var stamp unix.Timeval
		if _, err := binary.Decode(messages[0].Data, binary.NativeEndian, &stamp); err == nil {
			c.received.Store(stamp.Nano())
		}
	}
	return n, nil
}

type stampedListener struct{ net.Listener }

func (l stampedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	raw, err := conn.(*net.TCPConn).SyscallConn()
	return &stampedConn{Conn: conn, raw: raw}, err
}

type connKey struct{}

func serveStamped(address string) error {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		_ = raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) })
		return err
	}}
	config.SetMultipathTCP(false) // it would not pass the option on to accepted connections
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	server := http.Server{ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}}
	return server.Serve(stampedListener{listener})
}

// arrival returns when a request's bytes reached the kernel, if it said.
func arrival(r *http.Request) (time.Time, bool) {
	nanos := r.Context().Value(connKey{}).(*stampedConn).received.Swap(0)
	return time.Unix(0, nanos), nanos != 0
}
