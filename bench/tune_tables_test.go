package bench

import (
	"encoding/csv"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/search/replay"
)

const sweepsVariable = "INFERSWEEP_SWEEPS"

// csvRecord is a row by column name.
type csvRecord map[string]string

// number takes an empty cell for 1, as the parallel sizes do.
func (r csvRecord) number(b *testing.B, name string) float64 {
	if r[name] == "" {
		return 1
	}
	value, err := strconv.ParseFloat(r[name], 64)
	require.NoError(b, err, name)
	return value
}

func readSweep(b *testing.B, name string) []csvRecord {
	folder := os.Getenv(sweepsVariable)
	if folder == "" {
		b.Skipf("set %s to a folder with %s; docs/tuning.md says where it is from", sweepsVariable, name)
	}
	data, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(b, err)
	lines, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	require.NoError(b, err)
	records := make([]csvRecord, len(lines)-1)
	for i, cells := range lines[1:] {
		records[i] = csvRecord{}
		for c, column := range lines[0] {
			records[i][column] = cells[c]
		}
	}
	return records
}

// measuredProblem is a table whose goal is 95% of the best throughput per GPU within a limit on latency.
type measuredProblem struct {
	name    string
	path    string
	table   *replay.Table
	slo     results.SLO
	latency *results.Column
	goals   []int
}

func newMeasuredProblem(b *testing.B, name string, records []csvRecord, latency *results.Column) measuredProblem {
	lines := [][]string{slices.Sorted(maps.Keys(records[0]))}
	for _, r := range records {
		var cells []string
		for _, column := range lines[0] {
			cells = append(cells, r[column])
		}
		lines = append(lines, cells)
	}
	var text strings.Builder
	require.NoError(b, csv.NewWriter(&text).WriteAll(lines))
	path := filepath.Join(b.TempDir(), "table.csv")
	require.NoError(b, os.WriteFile(path, []byte(text.String()), 0o600))
	table, err := replay.Read(path)
	require.NoError(b, err)

	return measuredProblem{name: name, path: path, table: table, latency: latency}.limitedAt(0.5)
}

// limitedAt returns the problem with its SLO at a quantile of its rows' latencies.
func (p measuredProblem) limitedAt(quantile float64) measuredProblem {
	return p.under(results.SLO{p.latency.Name: p.quantile(p.latency, quantile)})
}

func (p measuredProblem) quantile(c *results.Column, quantile float64) float64 {
	values := make([]float64, p.table.Len())
	for i := range values {
		values[i] = orZero(p.table.Row(i), c)
	}
	slices.Sort(values)
	at := quantile * float64(len(values)-1)
	return (values[int(at)] + values[int(math.Ceil(at))]) / 2
}

// under returns the problem with another SLO. It has no goals if no row meets that.
func (p measuredProblem) under(slo results.SLO) measuredProblem {
	p.slo, p.goals = slo, nil
	values := make([]float64, p.table.Len())
	for i := range values {
		if slo.MetBy(p.table.Row(i)) {
			values[i] = orZero(p.table.Row(i), results.OutputTPSPerGPU)
		}
	}
	for i, value := range values {
		if value > 0 && value >= 0.95*slices.Max(values) {
			p.goals = append(p.goals, i)
		}
	}
	return p
}

var siliconConcurrency = regexp.MustCompile(`silicon_concurrency=(\d+)`)

// trustedLayout keeps single servers whose GPU count is certain to be tp_size.
func trustedLayout(b *testing.B, r csvRecord) bool {
	users := siliconConcurrency.FindStringSubmatch(r["silicon_data_source"])
	tp, experts := r.number(b, "tp_size"), [2]float64{r.number(b, "moe_tp_size"), r.number(b, "moe_ep_size")}
	return r["mode"] == "agg" && r.number(b, "attention_dp_size") == 1 && r.number(b, "pp_size") == 1 && tp <= 8 &&
		slices.Contains([][2]float64{{1, 1}, {tp, 1}, {1, tp}}, experts) && users != nil && users[1] == r["batch_size"]
}

// siliconProblems have single servers, and 30 rows or more. The search was developed on them.
func siliconProblems(b *testing.B) []measuredProblem {
	problems := singleServerProblems(b, 30, math.MaxInt)
	require.Len(b, problems, 34)
	return problems
}

func singleServerProblems(b *testing.B, fewestRows, mostRows int) (problems []measuredProblem) {
	knobs := []string{"backend", "backend_version", "precision", "gemm_quant_mode", "moe_quant_mode", "tp_size", "moe_tp_size", "moe_ep_size"}
	tables := map[string]map[string]csvRecord{}
	for _, r := range readSweep(b, "aiconfigurator_silicon.csv") {
		if !trustedLayout(b, r) {
			continue
		}
		osl := r.number(b, "osl")
		seconds := (r.number(b, "silicon_ttft_ms") + r.number(b, "silicon_tpot_ms")*(osl-1)) / 1000
		row := csvRecord{
			"num_gpus": r["tp_size"], "isl": r["isl"], "osl": r["osl"], "concurrency": r["batch_size"],
			"tpot_mean_ms": r["silicon_tpot_ms"], "ttft_mean_ms": r["silicon_ttft_ms"],
			"output_tps": strconv.FormatFloat(r.number(b, "batch_size")*osl/seconds, 'g', -1, 64),
		}
		configuration := r["batch_size"]
		for _, knob := range knobs {
			row["knob."+knob] = r[knob]
			configuration += "|" + r[knob]
		}
		name := strings.Join([]string{r["model_path"], r["system"], r["isl"], r["osl"]}, " ")
		if tables[name] == nil {
			tables[name] = map[string]csvRecord{}
		}
		tables[name][configuration] = row // the last copy wins
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		var rows []csvRecord
		for _, configuration := range slices.Sorted(maps.Keys(tables[name])) {
			rows = append(rows, tables[name][configuration])
		}
		if len(rows) >= fewestRows && len(rows) <= mostRows {
			problems = append(problems, newMeasuredProblem(b, name, rows, results.TPOT.Mean))
		}
	}
	return problems
}

func pilotProblems(b *testing.B) (problems []measuredProblem) {
	tables := map[string][]csvRecord{}
	for _, r := range readSweep(b, "llm_pilot.csv") {
		tables[r["model"]] = append(tables[r["model"]], csvRecord{
			"knob.gpu_type": r["gpu_type"], "num_gpus": r["n_gpus"], "concurrency": r["num_users"],
			"output_tps": r["output_tokens_per_s"], "itl_p50_ms": r["itl_p50_ms"],
		})
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		problems = append(problems, newMeasuredProblem(b, name, tables[name], results.ITL.P50))
	}
	require.Len(b, problems, 10)
	return problems
}

// splitProblems have prefill and decode on separate GPUs. Most of their variants were measured at one load only.
// The search was developed on the large ones, of 20 rows or more. The small ones have at least 10.
func splitProblems(b *testing.B) (large, small []measuredProblem) {
	tables := map[string][]csvRecord{}
	for _, r := range readSweep(b, "aiconfigurator_disagg.csv") {
		row := csvRecord{"tpot_mean_ms": r["silicon_tpot_ms"], "ttft_mean_ms": r["silicon_ttft_ms"], "output_tps_per_gpu": r["output_tps_per_gpu"]}
		for column, value := range r {
			switch kind, _, _ := strings.Cut(column, "_"); kind {
			case "backend", "precision", "prefill", "decode":
				row["knob."+column] = value
			case "num", "isl", "osl", "concurrency":
				row[column] = strconv.Itoa(int(r.number(b, column)))
			}
		}
		name := strings.Join([]string{r["model_path"], r["system"], r["isl"], r["osl"]}, " ")
		tables[name] = append(tables[name], row)
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if rows := tables[name]; len(rows) >= 20 {
			large = append(large, newMeasuredProblem(b, name, rows, results.TPOT.Mean))
		} else if len(rows) >= 10 {
			small = append(small, newMeasuredProblem(b, name, rows, results.TPOT.Mean))
		}
	}
	require.Len(b, large, 5)
	require.Len(b, small, 7)
	return large, small
}
