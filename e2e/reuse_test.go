package e2e

import (
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

// rowsAdded runs spec.yaml, and returns how many points it measured.
func rowsAdded(f *product.Folder, flags ...string) int {
	before := len(f.Rows())
	f.Run(append([]string{"run", "spec.yaml"}, flags...)...)
	return len(f.Rows()) - before
}

func TestAnEndpointsRowsAreReusedOnlyUnderAVersion(t *testing.T) {
	f := folder(t)
	f.Write("spec.yaml", mockEndpoint(t, func(*http.Request) {})+onePoint)
	require.Equal(t, []int{1, 1}, []int{rowsAdded(f), rowsAdded(f)})
	one, two := []string{"--set", "version=1.10"}, []string{"--set", "version=build-42"}
	assert.Equal(t, []int{1, 0, 1}, []int{rowsAdded(f, one...), rowsAdded(f, one...), rowsAdded(f, two...)})
	assert.Equal(t, map[string]int{"": 2, "1.10": 1, "build-42": 1}, f.Count(results.EngineVersion))
	assert.Len(t, f.Count(results.EngineFingerprint), 3)
	assert.Len(t, f.Count(results.PointID), 1)
	assert.Len(t, f.Count(results.Knobs), 1)

	out := f.Try("run", "spec.yaml", "--set", "version=[a,b]")
	assert.Equal(t, 2, out.Code)
	assert.Contains(t, out.Stderr, "differ only in version")
}

func TestAnInterruptedRunOfAnEndpointResumes(t *testing.T) {
	f := folder(t)
	var released atomic.Bool
	f.Write("spec.yaml", mockEndpoint(t, func(r *http.Request) {
		if r.Method == http.MethodPost && !released.Load() && len(f.Rows()) > 0 {
			<-r.Context().Done()
		}
	})+quickLoad)
	run := f.Start("run", "spec.yaml")
	f.Await("the first row", func() bool { return len(f.Rows()) > 0 })
	require.NoError(t, run.Process.Signal(os.Interrupt))
	run.Finish()
	released.Store(true)
	assert.Equal(t, 1, rowsAdded(f))
	assert.Len(t, f.Count(results.RunID), 1)
}

func TestEachFileOfACommandAndItsVersionCountForReuse(t *testing.T) {
	f := folder(t)
	f.StandIn("serve", "echo $$ >> trace; set -- demo-moe --port $2")
	f.Write("a.json", "1")
	f.Write("b.json", "1")
	f.Write("spec.yaml", `
name: x
engine: command
model: demo-moe
server: {command: [./serve, --port, "{port}", "--config={native.config}", --log-file, trace]}
grid: {native.config: [a.json, b.json]}`+onePoint)
	require.Equal(t, 2, rowsAdded(f))
	f.Write("b.json", "2")
	require.Equal(t, 1, rowsAdded(f))
	assert.Equal(t, 2, rowsAdded(f, "--set", "version=7"))
	assert.Equal(t, 2, f.Count(results.EngineVersion)["7"])
	assert.Equal(t, map[string]int{"": 5}, f.Count(results.Warnings))
}

func TestInheritedEngineVariablesAreRecordedAndCountForReuse(t *testing.T) {
	f := folder(t)
	f.Write("spec.yaml", "name: x\nengine: sim\nmodel: demo-moe\nserver: {secret_env: [NCCL_MINE], env: {NCCL_PROTO: Simple}}"+onePoint)
	f.Env = append(f.Env, "NCCL_MINE=open-sesame")
	require.Equal(t, 1, rowsAdded(f))
	f.Env = append(f.Env, "VLLM_API_KEY=hunter2", "VLLM_PROXY=http://me:hunter2@127.0.0.1", "NCCL_COPY=is open-sesame",
		"VLLM_PORT=1234", "VLLM_HOST_IP=127.0.0.1", "GGML_VK_VISIBLE_DEVICES=1", "NCCL_IB_HCA=mlx5_0", "NCCL_PROTO=LL")
	assert.Equal(t, 0, rowsAdded(f), "secrets, places and what the spec overrides do not count")
	f.Env = append(f.Env, "NCCL_ALGO=Ring", "TRTLLM_ENABLE_PDL=1", "SGLANG_TOKENS_PER_RANK=64", "UCX_TLS=tcp", "INFERSWEEP_SIM_SPEED=2")
	require.Equal(t, []int{1, 0}, []int{rowsAdded(f), rowsAdded(f)})
	var inherited []string
	for _, row := range f.Rows() {
		inherited = append(inherited, row.Text(results.InheritedEnv))
	}
	assert.ElementsMatch(t, []string{"", `{"INFERSWEEP_SIM_SPEED":"2","NCCL_ALGO":"Ring","SGLANG_TOKENS_PER_RANK":"64","TRTLLM_ENABLE_PDL":"1","UCX_TLS":"tcp"}`}, inherited)
}

func TestAWrappersScriptCountsForReuse(t *testing.T) {
	f := folder(t)
	f.Write("pin.sh", `echo $$ > "$2"; shift 2; exec "$@"`)
	f.Write("spec.yaml", "name: x\nengine: sim\nmodel: demo-moe\nserver: {wrapper: [sh, pin.sh, -o, trace]}"+onePoint)
	require.Equal(t, []int{1, 0}, []int{rowsAdded(f), rowsAdded(f)})
	f.Write("pin.sh", `shift 2; NCCL_ALGO=Ring exec "$@"`)
	assert.Equal(t, 1, rowsAdded(f))
}
