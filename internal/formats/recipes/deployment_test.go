package recipes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

func deployed(settings engine.Settings) Point {
	settings["model"] = "acme/m"
	return Point{results.NewRow(), engine.Server{Settings: settings}}
}

func TestAScriptForSeveralHostsTakesTheirAddressesAsText(t *testing.T) {
	program := filepath.Join(t.TempDir(), "vllm")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\nprintf '%s|' \"$VLLM_HOST_IP\" \"$@\"\n"), 0o777))
	text, err := deployed(engine.Settings{"engine": "vllm", "executable": program, "tp": 16, "nodes": 2}).Deploy("shell", "")
	require.NoError(t, err)
	run := func(env ...string) string {
		cmd := exec.Command("sh", "-c", text, "deploy", "server-0-node1")
		cmd.Env = append(os.Environ(), env...)
		out, _ := cmd.CombinedOutput() // it fails once its process has ended
		return string(out)
	}
	assert.Contains(t, run(), "SERVER_0_HOST")
	assert.Regexp(t, `^second\|serve\|.*--headless\|--master-addr\|\$\(first\) one\|.*--node-rank\|1\|`, run("SERVER_0_HOST=$(first) one", "SERVER_0_NODE1_HOST=second"))
}

func resourcesIn(t *testing.T, p Point) map[string]string {
	text, err := p.Deploy("kubernetes", "")
	require.NoError(t, err)
	found, decoder := map[string]string{}, yaml.NewDecoder(strings.NewReader(text))
	for {
		var whole map[string]any
		if err := decoder.Decode(&whole); errors.Is(err, io.EOF) {
			return found
		} else {
			require.NoError(t, err)
		}
		flat, err := json.Marshal(whole)
		require.NoError(t, err)
		found[fmt.Sprint(whole["kind"], " ", whole["metadata"].(map[string]any)["name"])] = string(flat)
	}
}

func TestManifestsJoinTheProcessesByTheirServices(t *testing.T) {
	found := resourcesIn(t, deployed(engine.Settings{"engine": "sglang", "prefill.replicas": 1, "prefill.tp": 2, "decode.replicas": 1, "decode.tp": 16, "decode.nodes": 2}))
	assert.Len(t, found, 9)
	assert.Contains(t, found["Service llm"], `"selector":{"app":"llm-router"}`)
	assert.Contains(t, found["Deployment llm-router"], `"--prefill","http://llm-prefill-0:8000","8001","--decode","http://llm-decode-0:8000"`)
	assert.NotContains(t, found["Deployment llm-router"], "nvidia")
	follower := found["Deployment llm-decode-0-node1"]
	for _, want := range []string{`"llm-decode-0:8008"`, `"nvidia.com/gpu":8`, `"--host","$(POD_ADDRESS)"`, "status.podIP"} {
		assert.Contains(t, follower, want)
	}
	assert.NotContains(t, follower, "readinessProbe")

	found = resourcesIn(t, deployed(engine.Settings{"engine": "trtllm", "replicas": 3, "tp": 2}))
	assert.Regexp(t, `"replicas":3,.*"nvidia.com/gpu":2`, found["Deployment llm"])
	_, err := deployed(engine.Settings{"engine": "trtllm", "nodes": 2, "tp": 16}).Deploy("kubernetes", "")
	assert.ErrorContains(t, err, "MPI")
}

func TestAnExportSetsWhatTheServerInheritedAndNamesTheStickyHeader(t *testing.T) {
	row := results.NewRow()
	row.SetText(results.Engine, "vllm")
	row.SetText(results.Model, "acme/m")
	row.SetText(results.Knobs, `{"replicas": 2, "router.policy": "sticky"}`)
	row.SetText(results.InheritedEnv, `{"NCCL_P2P_DISABLE": "1"}`)
	st, err := store.Create(t.TempDir())
	require.NoError(t, err)
	p, err := PointOf(st, row)
	require.NoError(t, err)
	for _, format := range Formats {
		text, err := p.Deploy(format, "")
		require.NoError(t, err)
		assert.Contains(t, text, "files of its host: [NCCL_P2P_DISABLE]", format)
		assert.Equal(t, 3, strings.Count(text, "NCCL_P2P_DISABLE"), format)
		assert.Contains(t, text, "in the header X-Session-ID", format)
	}
}
