package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/testenv/product"
)

func TestRecipesGoFromAFrontBackToASweep(t *testing.T) {
	t.Parallel()
	f := product.NewFolder(t)
	f.Write("runs.json", importedRuns)
	f.Run("import", "runs.json", "--gpu", "H100", "--num-gpus", "2", "--set", "engine=trtllm", "--set", "tp=2")
	f.Run("recipes", "export", "-o", "db")
	var entries []map[string]any
	f.JSON(&entries, "recipes", "list", "--db", "db/config_db.json", "--gpu", "h100")
	require.Len(t, entries, 1)
	assert.Len(t, entries[0], 15)
	assert.Equal(t, "1k1k_tp2_conc4.yaml", entries[0]["config_filename"])
	f.Run("recipes", "spec", "--db", "db/lookup.yaml", "-o", "sweep.yaml")
	assert.Contains(t, f.Run("plan", "sweep.yaml").Stdout, "baseline")
	assert.Contains(t, f.Run("recipes", "export", "--format", "kubernetes").Stdout, "nvidia.com/gpu: 2")
}
