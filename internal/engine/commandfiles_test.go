package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichFilesOfACommandCount(t *testing.T) {
	for _, c := range []struct {
		file   string
		words  []any
		counts bool
	}{
		{"c.json", []any{"--config", "c.json"}, true},
		{"c.json", []any{"--config=c.json"}, true},
		{"my config", []any{"--config=my config"}, true},
		{"adapter.bin", []any{"--lora", "name=adapter.bin"}, true},
		{"flags", []any{"@flags"}, true},
		{"serve.py", []any{"-c", "exec python serve.py --fast"}, true},
		{"etc/c.json", []any{"-c", "cd etc && exec serve --config c.json"}, true},
		{"c.json", []any{"--log-config", "c.json"}, true},
		{"trace", []any{"--log-file", "trace"}, false},
		{"trace", []any{"--pidfile=trace"}, false},
		{"trace", []any{"-c", "exec serve 2>trace"}, false},
		{"server.log", []any{"-l", "server.log"}, false},
	} {
		s := Server{Dir: t.TempDir(), Settings: Settings{"engine": "command", "model": "m", "command": append([]any{"sh", "{port}"}, c.words...)}}
		require.NoError(t, os.Mkdir(filepath.Join(s.Dir, "etc"), 0o777))
		var fingerprints []string
		for _, content := range []string{"one", "two"} {
			require.NoError(t, os.WriteFile(filepath.Join(s.Dir, c.file), []byte(content), 0o666))
			install, err := s.Probe(t.Context())
			require.NoError(t, err)
			fingerprints = append(fingerprints, install.Fingerprint)
		}
		assert.Equal(t, c.counts, fingerprints[0] != fingerprints[1], c.words)
	}
}

func TestAContainersCommandCountsItsMountedFiles(t *testing.T) {
	s := Server{Dir: t.TempDir(), Settings: Settings{
		"engine": "command", "model": "m", "image": "any", "mounts": []any{".:/app:ro"}, "command": []any{"/bin/sh", "/app/serve", "{port}"},
	}}
	script := filepath.Join(s.Dir, "serve")
	require.NoError(t, os.WriteFile(script, nil, 0o666))
	assert.Equal(t, []string{script}, s.withCommandFiles())
}
