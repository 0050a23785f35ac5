package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/infersweep/infersweep/internal/base/atomicfile"
	"github.com/infersweep/infersweep/internal/base/ballast"
	"github.com/infersweep/infersweep/internal/protocol"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/worker/internal/embedded"
)

// ErrNoServer means that no process is running the data directory's embedded server.
var ErrNoServer = protocol.ErrNoServer

const lockPoll = 25 * time.Millisecond

// localServer is a data directory's embedded server. One process owns it; the
// others are guests, and it stays up until they have left.
type localServer struct {
	dataDir, dir, address string
	owner, guests         *flock.Flock
	server                *embedded.Server // nil for a guest
}

// Embed connects to the data directory's embedded server, starting it if nobody has.
func Embed(ctx context.Context, dataDir string) (*Connection, error) {
	return connectLocal(ctx, dataDir, true)
}

// Attach is Embed without starting a server: it fails with ErrNoServer instead.
func Attach(ctx context.Context, dataDir string) (*Connection, error) {
	return connectLocal(ctx, dataDir, false)
}

func connectLocal(ctx context.Context, dataDir string, mayStart bool) (*Connection, error) {
	dir := store.TemporalDir(dataDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := &localServer{dataDir: dataDir, dir: dir, owner: flock.New(filepath.Join(dir, "owner.lock")), guests: flock.New(filepath.Join(dir, "guests.lock"))}
	temporal, err := l.connect(ctx, mayStart)
	if err != nil {
		if mayStart {
			err = cmp.Or(store.CheckSpace(dataDir), err) // SQLite and gRPC hide that cause
		}
		l.close()
		if errors.Is(err, os.ErrPermission) {
			err = fmt.Errorf("the embedded Temporal server admits only the owner of %s: %w", dir, err)
		}
		return nil, err
	}
	return &Connection{client: temporal, local: l}, nil
}

func (l *localServer) connect(ctx context.Context, mayStart bool) (client.Client, error) {
	patient, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	// As a guest first, so that an owner cannot leave between our look and our call.
	if _, err := l.guests.TryRLockContext(patient, lockPoll); err != nil && patient.Err() == nil {
		return nil, err
	}
	for ; patient.Err() == nil; time.Sleep(lockPoll) {
		vacant, err := l.owner.TryLock()
		switch {
		case err != nil:
			return nil, err
		case vacant && !mayStart:
			return nil, ErrNoServer
		case vacant:
			return l.start(ctx)
		}
		if temporal, err := l.dial(patient); err == nil || errors.Is(err, os.ErrPermission) {
			return temporal, err
		}
	}
	return nil, cmp.Or(ctx.Err(), silentOwner(l.dataDir))
}

func (l *localServer) addressFile() string { return filepath.Join(l.dir, "address") }

func (l *localServer) start(ctx context.Context) (client.Client, error) {
	ballast.Hold() // the server makes much garbage for each point
	err := errors.Join(l.guests.Unlock(), os.RemoveAll(l.addressFile()), recordOwner(l.dataDir))
	if err == nil {
		l.server, err = embedded.Start(l.dir)
	}
	if err == nil {
		err = atomicfile.Write(l.addressFile(), []byte(l.server.Address))
	}
	if err != nil {
		return nil, fmt.Errorf("starting the embedded Temporal server: %w", err)
	}
	return l.dialOnceHealthy(ctx)
}

// dialOnceHealthy waits out the moment in which a server that has started still refuses calls.
func (l *localServer) dialOnceHealthy(ctx context.Context) (client.Client, error) {
	for deadline := time.Now().Add(ownerPatience); ; time.Sleep(lockPoll) {
		temporal, err := l.dial(ctx)
		if unavailable := new(serviceerror.Unavailable); !errors.As(err, &unavailable) || time.Now().After(deadline) {
			return temporal, err
		}
	}
}

func (l *localServer) dial(ctx context.Context) (client.Client, error) {
	address, err := os.ReadFile(l.addressFile())
	if err != nil {
		return nil, err
	}
	l.address = string(address)
	return dialEmbedded(ctx, l.address, l.dir)
}

// Orphaned reports whether the embedded server's owner has died and left this process behind.
func (c *Connection) Orphaned() bool {
	l := c.local
	if l == nil || l.server != nil {
		return false
	}
	if now, _ := os.ReadFile(l.addressFile()); string(now) != l.address {
		return true // another guest has already taken over
	}
	vacant, _ := l.owner.TryLock()
	return vacant
}

// Linger keeps an embedded server that this process owns running while other
// commands use it. It calls waiting if it has to wait.
func (c *Connection) Linger(ctx context.Context, waiting func()) {
	if c.local == nil || c.local.server == nil {
		return
	}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if alone, _ := c.local.guests.TryLockContext(brief, lockPoll); !alone && ctx.Err() == nil {
		waiting()
		_, _ = c.local.guests.TryLockContext(ctx, lockPoll) // guests take over if we are told to quit
	}
}

func (l *localServer) close() {
	if l.server != nil {
		_, _ = os.Remove(l.addressFile()), os.Remove(ownerFile(l.dataDir))
		l.server.Stop()
	}
	_ = l.owner.Close()
	_ = l.guests.Close()
}
