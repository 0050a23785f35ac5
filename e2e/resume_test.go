package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

// heldSweep writes a spec of four points whose servers stall in the middle of
// their second point, until the returned function is called.
func heldSweep(f *product.Folder, name string) (release func()) {
	f.StandIn(name+"-serve", "[ -e "+name+"-go ] || export INFERSWEEP_SIM_FAULT=stall_after_requests=7")
	f.Write(name+".yaml", "name: "+name+`
engine: trtllm
model: demo-moe
server: {executable: ./`+name+`-serve}
grid: {max_batch_size: [1, 8]}`+quickLoad)
	return func() { f.Write(name+"-go", "") }
}

func awaitHeld(f *product.Folder) {
	f.Await("the first row", func() bool { return len(f.Rows()) > 0 })
	f.Await("the second point", func() bool {
		return regexp.MustCompile(`benchmark.*concurrency 2`).MatchString(f.Try("status").Stdout)
	})
}

func assertFinishedOnce(t *testing.T, f *product.Folder, before []results.Row) {
	t.Helper()
	assert.Equal(t, map[string]int{"ok": 4}, f.Count(results.Status))
	assert.Len(t, f.Count(results.PointID), 4)
	assert.Len(t, f.Count(results.RunID), 1, "it resumes under its own run ID")
	assert.Equal(t, before[0].Time(results.StartedAt), f.Rows()[0].Time(results.StartedAt))
	assert.Equal(t, 3, f.Launches())
	assert.Empty(t, f.Processes())
}

func TestResumeAfterSIGKILL(t *testing.T) {
	for _, server := range []string{"embedded", "external"} {
		t.Run(server, func(t *testing.T) {
			f := folder(t)
			if server == "external" {
				f.Cluster()
			}
			release := heldSweep(f, "a")
			run := f.Start("run", "a.yaml", "--fresh")
			awaitHeld(f)
			require.NoError(t, run.Process.Kill())
			run.Finish()
			before := f.Rows()
			require.Len(t, before, 1)
			require.NotEmpty(t, f.Processes(), "the server outlives kill -9")
			assert.Contains(t, f.Run("ls").Stdout, "interrupted")

			release()
			out := f.Run("run", "a.yaml", "--fresh")
			assert.Contains(t, out.Stderr, "Ended 1 server")
			assertFinishedOnce(t, f, before)
		})
	}
}

func TestCtrlCStopsServersAndKeepsRows(t *testing.T) {
	f := folder(t)
	release := heldSweep(f, "a")
	run := f.Start("run", "a.yaml")
	awaitHeld(f)
	require.NoError(t, run.Process.Signal(os.Interrupt))
	assert.Equal(t, 1, run.Finish().Code)
	assert.Empty(t, f.Processes())
	before := f.Rows()
	require.Len(t, before, 1)

	release()
	f.Run("run", "a.yaml")
	assertFinishedOnce(t, f, before)
}

func TestCommandsWorkOnADetachedRun(t *testing.T) {
	f := folder(t)
	heldSweep(f, "a")
	var submitted summary
	f.JSON(&submitted, "run", "a.yaml", "--detach")
	awaitHeld(f)
	assert.Regexp(t, submitted.RunID+".*running", f.Run("ls").Stdout)
	assert.Contains(t, f.Run("status").Stdout, "held by")
	assert.Contains(t, f.Run("logs", "a").Stdout, "Application startup complete")
	var front []map[string]any
	f.JSON(&front, "pareto", "a")
	assert.Len(t, front, 1)
	var shown summary
	f.JSON(&shown, "show", "a")
	assert.Equal(t, map[string]int{"ok": 1}, shown.Counts)
	assert.Contains(t, f.Try("run", "a.yaml", "--set", "max_batch_size=3").Stderr, "already running")

	assert.Contains(t, f.Run("cancel", "a").Stdout, "cancelled")
	f.Await("the run to exit", func() bool { return len(f.Processes()) == 0 })
	assert.Len(t, f.Rows(), 1)
}

func TestASecondRunQueuesAndSurvivesTheOwnersDeath(t *testing.T) {
	f := folder(t)
	heldSweep(f, "a")
	f.Write("spec.yaml", smallSweep)
	owner := f.Start("run", "a.yaml")
	awaitHeld(f)
	guest := f.Start("run", "spec.yaml")
	f.Await("the guest to queue", func() bool {
		return strings.Contains(f.Try("status", "small").Stdout, "in the queue")
	})
	assert.Equal(t, 1, f.Launches(), "trials without GPUs run one at a time")

	require.NoError(t, owner.Process.Kill())
	owner.Finish()
	out := guest.Finish()
	require.Zero(t, out.Code, out.Stderr)
	assert.Equal(t, map[string]int{"a": 1, "small": 4}, f.Count(results.Experiment))
	assert.Empty(t, f.Processes())
}
