package e2e

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/net"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv"
)

func reaches(t *testing.T, address string, with credentials.TransportCredentials) bool {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(with))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return status.Code(err) != codes.Unavailable
}

func TestEveryPortOfTheEmbeddedServerWantsTheOwnersKey(t *testing.T) {
	f := folder(t)
	heldSweep(f, "a")
	run := f.Start("run", "a.yaml")
	awaitHeld(f)
	keyFile := f.Path("data", "temporal", "key.pem")
	key, err := tls.LoadX509KeyPair(f.Path("data", "temporal", "cert.pem"), keyFile)
	require.NoError(t, err)
	info, err := os.Stat(keyFile)
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o077)

	sockets, err := net.ConnectionsPid("tcp", int32(run.Process.Pid))
	require.NoError(t, err)
	ports := 0
	for _, socket := range sockets {
		if socket.Status != "LISTEN" {
			continue
		}
		ports++
		require.Equal(t, "127.0.0.1", socket.Laddr.IP)
		address := fmt.Sprintf("127.0.0.1:%d", socket.Laddr.Port)
		assert.False(t, reaches(t, address, insecure.NewCredentials()))
		assert.False(t, reaches(t, address, credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})))
		assert.True(t, reaches(t, address, credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{key}})))
	}
	assert.Equal(t, 3, ports)
}

func TestAPlantedSecretIsStoredNowhere(t *testing.T) {
	python := testenv.Python(t, "pandas", "pyarrow")
	const secret = "hf_planted0123456789secret"
	f := folder(t)
	f.Env = append(f.Env, "MY_TOKEN="+secret, "MY_KEY=key-"+secret)
	f.StandIn("serve", `echo "token is $MY_TOKEN"; [ -z "$FAIL" ] || { echo "AuthError: bad key $MY_KEY"; exit 1; }`)
	f.Write("spec.yaml", `
name: x
engine: trtllm
model: demo-moe
server: {executable: ./serve, secret_env: [MY_TOKEN], api_key_env: MY_KEY}
grid: {env.FAIL: ["", "1"]}`+quickLoad)
	out := f.Run("run", "spec.yaml")
	require.Equal(t, map[string]int{"ok": 2, "launch_failed": 2}, f.Count(results.Status))
	assert.Contains(t, f.Run("logs").Stdout, "token is ", "the server did get it")

	// Parquet is compressed, so the tables are read as well as scanned.
	tables := f.StartProgram(python, "-c", `import pandas
for table in ("results", "requests"): print(pandas.read_parquet("data/" + table).to_csv())`).Finish()
	require.Contains(t, tables.Stdout, "AuthError")
	everything := out.Stdout + out.Stderr + tables.Stdout
	require.NoError(t, filepath.WalkDir(f.Path("data"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			everything += string(content)
		}
		return err
	}))
	history, err := os.ReadFile(f.Path("data", "temporal", "temporal.db"))
	require.NoError(t, err)
	require.True(t, strings.Contains(string(history), "AuthError"), "the history can be read in the clear")
	assert.False(t, strings.Contains(everything, secret))
	assert.False(t, strings.Contains(everything, base64.StdEncoding.EncodeToString([]byte(secret))[:24]))
}
