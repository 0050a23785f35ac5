package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
)

func TestTwoSweepsShareTwoHostsAndNoGPUHasTwoHolders(t *testing.T) {
	f := folder(t)
	f.Cluster()
	f.GuardedStandIn("serve", "")
	f.Worker("a", "--gpus", "0,1,2,3", "--gpu", "H100")
	f.Worker("b", "--gpus", "4,5", "--gpu", "H100")
	const common = `
engine: trtllm
model: demo-moe
server: {executable: ./serve, env: {INFERSWEEP_SIM_LOAD_TIME: 300ms}}
workloads: [{isl: 32, osl: 64}]
load: {concurrency: 1, requests: 3, warmup: 0}
`
	f.Write("one.yaml", "name: one\ngrid: {tp: [1, 4, 2, 8], max_batch_size: [1, 2]}"+common)
	f.Write("two.yaml", "name: two\nvariants: [{tp: 2}, {tp: 1}, {tp: 1, exclusive: true}]\ngrid: {max_batch_size: [1, 2]}"+common)
	one, two := f.Start("run", "one.yaml"), f.Start("run", "two.yaml")
	require.Equal(t, []int{0, 0}, []int{one.Finish().Code, two.Finish().Code}, one.Printed()+two.Printed())

	assert.NoFileExists(t, f.Path("clashes"))
	assert.Equal(t, map[string]int{"ok": 12, "skipped": 2}, f.Count(results.Status))
	assert.Len(t, f.Count(results.Host), 3, "both hosts, and none for the skipped rows")
	launches, err := os.ReadFile(f.Path("launches"))
	require.NoError(t, err)
	sizes := map[int]int{}
	for _, gpus := range strings.Fields(string(launches)) {
		sizes[1+strings.Count(gpus, ",")]++
	}
	assert.Equal(t, map[int]int{1: 6, 2: 4, 4: 2}, sizes)
	for _, row := range f.Rows() {
		switch {
		case !row.OK():
			assert.Contains(t, row.Text(results.Error), "no host can give it 8 GPU(s)")
		case strings.Contains(row.Text(results.Knobs), "exclusive") || row.Value(results.TP) == int64(4):
			assert.Equal(t, int64(0), row.Value(results.Neighbours))
		}
	}
	assert.Empty(t, f.Pool().Leases)

	out := f.Try("run", "one.yaml", "--set", "gpu=B200")
	assert.Equal(t, 1, out.Code)
	assert.Contains(t, out.Stderr, "no host can give it 1 x B200")
}

func TestALostHostsPointsMoveAndItsReturnAddsNothing(t *testing.T) {
	f := folder(t)
	f.Cluster()
	release := heldSweep(f, "a")
	frozen := f.Worker("first", "--gpus", "0")
	var submitted summary
	f.JSON(&submitted, "run", "a.yaml", "--detach")
	awaitHeld(f)
	assert.Regexp(t, `first +GPU 0 +v\d-r0-\w+-1 of `+submitted.RunID, f.Run("status").Stdout)
	require.NoError(t, frozen.Process.Signal(syscall.SIGSTOP))
	release()
	second := f.Worker("second", "--gpus", "1")
	f.Run("run", "a.yaml")
	assert.Equal(t, map[string]int{"first": 1, "second": 3}, f.Count(results.Host))

	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	f.Await("the thawed worker to stop its server", func() bool { return len(f.Processes()) == 2 })
	assert.Equal(t, map[string]int{submitted.RunID: 4}, f.Count(results.RunID))
	require.NoError(t, second.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, second.Finish().Code)
}

func TestAWorkerWithAnotherStoreIsRefused(t *testing.T) {
	f := folder(t)
	f.Cluster()
	f.Write("spec.yaml", smallSweep)
	f.Worker("stranger", "--data", "elsewhere")
	out := f.Try("run", "spec.yaml")
	assert.Equal(t, 2, out.Code)
	assert.Regexp(t, "different store.*stranger at .*elsewhere", out.Stderr)

	// A copy has the same ID, but not the run.
	require.NoError(t, os.CopyFS(f.Path("data"), os.DirFS(f.Path("elsewhere"))))
	out = f.Try("run", "spec.yaml")
	assert.Equal(t, 1, out.Code)
	assert.Contains(t, out.Stderr, "different store")
	assert.NotContains(t, f.Run("ls").Stdout, "running")
}

func TestAGPUIsNotUsedUntilItsMemoryIsFree(t *testing.T) {
	f := folder(t)
	f.FakeGPUs("H100", "0")
	f.Write("gpu0.used", "70000")
	f.StandIn("serve", "")
	f.Write("spec.yaml", "name: x\nengine: trtllm\nmodel: demo-moe\nserver: {executable: ./serve}"+quickLoad)
	run := f.Start("run", "spec.yaml")
	f.Await("the wait to show", func() bool { return strings.Contains(f.Try("status").Stdout, "GPU 0 has 70000 MiB in use") })
	assert.Zero(t, f.Launches())
	f.Write("gpu0.used", "3")
	assert.Zero(t, run.Finish().Code)
}

func TestGPULocksHoldAcrossDataDirectories(t *testing.T) {
	f := folder(t)
	f.GuardedStandIn("serve", "export INFERSWEEP_SIM_LOAD_TIME=1s")
	f.Write("spec.yaml", "name: x\nengine: trtllm\nmodel: demo-moe\nserver: {executable: ./serve}\ngrid: {max_batch_size: [1, 2]}"+quickLoad)
	one, two := f.Start("run", "spec.yaml", "--gpus", "0"), f.Start("run", "spec.yaml", "--gpus", "0", "--data", "other")
	assert.Equal(t, []int{0, 0}, []int{one.Finish().Code, two.Finish().Code})
	assert.NoFileExists(t, f.Path("clashes"))
}
