package bench

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv"
)

const tuneSeeds = 10

// tpeJob is a Job of tune_tpe.py.
type tpeJob struct {
	Settings map[string][]any `json:"settings"`
	Scores   []float64        `json:"scores"`
	Goals    []int            `json:"goals"`
	Trials   int              `json:"trials"`
	Seed     int              `json:"seed"`
}

// add appends a row. One that breaks the SLO scores less the further off it is, which gives TPE a slope to follow.
func (j *tpeJob) add(settings map[string]any, row results.Row, slo results.SLO) {
	if j.Settings == nil {
		j.Settings, j.Goals = map[string][]any{}, []int{}
	}
	for name, value := range settings {
		j.Settings[name] = append(j.Settings[name], value)
	}
	score, _ := row.Number(results.OutputTPSPerGPU)
	if !row.OK() {
		score = -1e6
	} else if !slo.MetBy(row) {
		score = 0
		for name, limit := range slo {
			value, _ := row.Number(results.Lookup(name))
			score = min(score, -value/limit)
		}
	}
	j.Scores = append(j.Scores, score)
}

func tpeOrders(b *testing.B, jobs []tpeJob) (orders [][]int) {
	input, err := json.Marshal(jobs)
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), testenv.Python(b, "optuna", "numpy"), "tune_tpe.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(output, &orders))
	return orders
}

func randomOrder(rows, problem, seed int) []int {
	return rand.New(rand.NewPCG(uint64(problem), uint64(seed))).Perm(rows)
}

func tuneMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
