package measure

import (
	"math"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/load/client"
	"github.com/infersweep/infersweep/internal/results"
)

func TestUncappedLoadsDoNotWaitForTheServer(t *testing.T) {
	for rate, load := range map[float64]client.Load{
		math.Inf(1): {AllAtOnce: true, Requests: 20},
		200:         {RequestRate: 200, Duration: 100 * time.Millisecond},
	} {
		var arrived sync.WaitGroup
		arrived.Add(20)
		p := point(0, 0)
		p.Load, p.SLO, p.Speculative = load, results.SLO{"steady_ttft_p50_ms": 1e6, "e2e_p99_ms": 1e6}, true
		row, _ := against(t, p, func(c *call) { arrived.Done(); arrived.Wait(); c.answer() })

		assert.Equal(t, 20.0, number(t, row, results.PeakConcurrency))
		assert.Equal(t, rate, number(t, row, results.RequestRate))
		assert.Nil(t, row.Value(results.Concurrency))
		assert.Nil(t, row.Value(results.SteadyOutputTPS))
		assert.Equal(t, "e2e_p99_ms <= 1e+06, ttft_p50_ms <= 1e+06", row.Text(results.GoodputSLO))
		for _, warning := range []string{"no steady window", "too few requests for the SLO's e2e_p99_ms: 20", "speculative"} {
			assert.Contains(t, row.Text(results.Warnings), warning)
		}
	}
}

func TestAClosedLoopRunsForItsDuration(t *testing.T) {
	p := point(2, 0)
	p.Load.Duration = 200 * time.Millisecond
	row, requests := against(t, p, func(c *call) { time.Sleep(20 * time.Millisecond); c.answer() })
	assert.True(t, row.OK(), "requests in flight at the end finish")
	first, lastPlanned, lastEnded := math.Inf(1), 0.0, 0.0
	for _, r := range requests {
		first, lastPlanned, lastEnded = min(first, r.PlannedS), max(lastPlanned, r.PlannedS), max(lastEnded, r.EndedS)
	}
	assert.Less(t, lastPlanned-first, 0.2)
	assert.Greater(t, lastEnded-first, 0.1)
}

// Four users share a server that takes two at a time: one second of prefill,
// then ten tokens in the next. So it makes 10 tokens a second, and users wait 3 s.
func TestSteadyFiguresOfAServerThatQueues(t *testing.T) {
	dir := t.TempDir()
	file, err := createRequests(dir)
	require.NoError(t, err)
	var all spans
	for i := range 20 {
		ended := float64(i/2*2 + 2)
		sent := max(ended-4, 0)
		r := &results.Request{
			OK: true, SentS: sent, FirstTokenS: new(ended - 0.9), LastTokenS: &ended, EndedS: ended,
			InputTokens: new(int64(100)), OutputTokens: new(int64(10)), Chunks: 2, ITL: []float32{900},
			TTFT: new(1000 * (ended - 0.9 - sent)), TPOT: new(100.0), E2E: new(1000 * (ended - sent)),
		}
		all.add(r)
		require.NoError(t, file.write(r))
	}
	require.NoError(t, file.publish())
	steady, err := measureSteady(dir, all.window(), nil)
	require.NoError(t, err)
	row := results.NewRow()
	steady.fill(row, false)
	for c, want := range map[*results.Column]float64{
		results.SteadyStartS: 4, results.SteadyDurationS: 12, results.SteadyRequestRPS: 1,
		results.SteadyOutputTPS: 10, results.SteadyTotalTPS: 110, results.SteadyTTFT.Mean: 3100,
	} {
		assert.InDelta(t, want, number(t, row, c), 1e-6, c.Name)
	}
}

func TestAnEscapedKeyIsMaskedInEveryTable(t *testing.T) {
	server := serve(t, func(c *call) { http.Error(c.w, `{"echo":"sk-a\/b+c","at":"sk-a%2Fb%2Bc"}`, http.StatusUnauthorized) })
	row, requests := benchmark(t, Target{URL: server.URL, APIKey: "sk-a/b+c"}, point(1, 1))
	for _, text := range []string{row.Text(results.Error), *requests[0].Error} {
		assert.Contains(t, text, `{"echo":"[redacted]","at":"[redacted]"}`)
	}
}

func TestEveryColumnIsDocumented(t *testing.T) {
	text, err := os.ReadFile("../../../docs/metrics.md")
	require.NoError(t, err)
	ofResults, ofRequests, found := strings.Cut(string(text), "\n## Requests\n")
	require.True(t, found)
	statistic := regexp.MustCompile(`^((?:steady_|first_turn_|later_turn_)?(?:ttft|tpot|itl|e2e))_(?:mean|p\d+)_ms$`)
	for _, c := range results.Columns() {
		name := statistic.ReplaceAllString(c.Name, "${1}_*_ms")
		assert.True(t, strings.Contains(ofResults, "`"+name+"`"), "results column %s", name)
	}
	for _, field := range parquet.SchemaOf(results.Request{}).Fields() {
		assert.True(t, strings.Contains(ofRequests, "`"+field.Name()+"`"), "requests column %s", field.Name())
	}
}
