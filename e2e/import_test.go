package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

const importedRuns = `{"model_id": "acme/m", "num_prompts": 10, "completed": 10, "duration": 64, "max_concurrency": 4, "total_input_tokens": 10240, "total_output_tokens": 10240, "mean_e2el_ms": 9000}
{"model_id": "acme/m", "num_prompts": 10, "completed": 5, "duration": 1, "max_concurrency": 8, "total_input_tokens": 5120, "total_output_tokens": 5120, "mean_e2el_ms": 900}
`

func TestImportIsAllOrNothingAndKeepsFailuresOffTheFront(t *testing.T) {
	t.Parallel()
	f := product.NewFolder(t)
	f.Write("runs.json", importedRuns)
	f.Write("torn.json", importedRuns[:50])
	refused := f.Try("import", "runs.json", "torn.json")
	assert.Equal(t, 2, refused.Code)
	assert.Contains(t, refused.Stderr, "torn.json:1")
	assert.NoDirExists(t, f.Path("data"))

	var outcome struct{ Imported, Duplicates int }
	f.JSON(&outcome, "import", "runs.json", "runs.json", "--num-gpus", "2")
	assert.Equal(t, [2]int{2, 2}, [2]int{outcome.Imported, outcome.Duplicates})
	var front []results.Row
	f.JSON(&front, "pareto", "imported")
	require.Len(t, front, 1)
	assert.Equal(t, 80.0, front[0].Value(results.OutputTPSPerGPU))
	assert.Contains(t, f.Run("show", "imported").Stdout, "5 of 10 requests failed")
}
