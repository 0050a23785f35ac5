package diagnose

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/formats/importer"
	"github.com/infersweep/infersweep/internal/load/workload"
	"github.com/infersweep/infersweep/internal/results"
)

// ownPoint is a healthy point of 64 users, but for the columns given.
func ownPoint(t *testing.T, knobs, servers, columns string) Observation {
	row := results.NewRow()
	require.NoError(t, row.UnmarshalJSON([]byte(`{"engine": "vllm", "command": "x", "status": "ok", "isl": 1000, "osl": 100, "concurrency": 64, "requests_ok": 640,
		"input_tokens": 640000, "output_tokens": 64000, "output_tps": 3000, "tpot_mean_ms": 20, "ttft_mean_ms": 100`+columns+"}")))
	row.SetText(results.Knobs, knobs)
	row.SetText(results.Servers, servers)
	o := FromResult(importer.Result{Row: row})
	o.Point = "a point"
	return o
}

func TestUnevenRouting(t *testing.T) {
	const knobs = `{"replicas": 2, "router.policy": "cache_aware"}`
	d := Of(ownPoint(t, knobs, `[{"name": "server-0", "requests": 64, "share": 0.1}, {"name": "server-1", "requests": 576, "share": 0.9}]`, ""))
	require.Equal(t, []string{"uneven_routing"}, codes(d))
	assert.Contains(t, d.Findings[0].Evidence, "90% of the requests to server-1")
	assert.Empty(t, codes(Of(ownPoint(t, knobs, `[{"requests": 300, "share": 0.47}, {"requests": 340, "share": 0.53}]`, ""))))
	assert.Empty(t, codes(Of(ownPoint(t, knobs, `[{"requests": 1, "share": 0.2}, {"requests": 4, "share": 0.8}]`, ""))), "too few to tell")
}

func TestReplicasEachHaveTheBatchLimit(t *testing.T) {
	assert.Contains(t, codes(Of(ownPoint(t, `{"max_batch_size": 32}`, "", `, "running_mean": 32`))), "batch_limit_reached")
	assert.Empty(t, codes(Of(ownPoint(t, `{"max_batch_size": 32, "replicas": 2}`, "", `, "running_mean": 63`))))
}

func TestIdlePrefillServers(t *testing.T) {
	const idle = `{"role": "prefill", "running_mean": 0.1, "waiting_mean": 0}`
	d := Of(ownPoint(t, `{"prefill.replicas": 2, "max_batch_size": 8, "decode.max_batch_size": 64}`,
		"["+idle+","+idle+`, {"role": "decode", "running_mean": 63, "waiting_mean": 0}]`, ""))
	require.Equal(t, []string{"pool_limits"}, codes(d))
	assert.Equal(t, engine.Settings{"prefill.replicas": 1}, d.Findings[0].Try)
}

func TestWhyConversationsMissTheCache(t *testing.T) {
	for knobs, advice := range map[string]string{
		`{"replicas": 2}`:                         "sticky",
		`{"native.enable-prefix-caching": false}`: "Turn the prefix cache on",
		`{}`: "Make room",
	} {
		o := ownPoint(t, knobs, "", `, "prefix_hit_rate": 0.1, "ideal_prefix_hit_rate": 0.8, "kv_capacity_tokens": 70000`)
		o.Workload = workload.Spec{Turns: 4}
		found := Of(o).Findings[0]
		assert.Equal(t, "conversations_miss_cache", found.Code)
		assert.Contains(t, found.Advice, advice)
		assert.NotEmpty(t, found.Try)
		o.Row.SetNumber(results.PrefixHitRate, 0.75)
		assert.NotContains(t, codes(Of(o)), "conversations_miss_cache")
	}
}

func TestConversationsAreNotTakenForRequests(t *testing.T) {
	const queued = `, "conversational": true, "conversations_ok": 160, "ttft_mean_ms": 6000, "e2e_mean_ms": 8000, "running_mean": 60, "waiting_mean": 180`
	o := ownPoint(t, `{"max_batch_size": 60}`, "", queued+`, "concurrency": null, "request_rate": 10, "model": "m"`)
	o.Workload = workload.Spec{ISL: 100, OSL: 100, Turns: 4}
	adviceOn := func(o Observation, code string) string {
		found := Of(o).Findings
		i := slices.IndexFunc(found, func(f Finding) bool { return f.Code == code })
		require.GreaterOrEqual(t, i, 0, code)
		return found[i].Advice
	}
	assert.Contains(t, adviceOn(o, "queueing_dominates"), "finished 30 requests/s of the 40 offered")
	text, _, err := Of(o).Sweep("next.yaml")
	require.NoError(t, err)
	assert.Contains(t, string(text), "request_rate: 10  # today's load\n    conversations: 160\n")

	o = ownPoint(t, `{"max_batch_size": 60}`, "", queued+`, "concurrency": 300, "conversations_ok": 300`)
	assert.Contains(t, adviceOn(o, "queueing_dominates"), "near 120,", "60 run and 60 think")
	o.Row.SetInt(results.ConversationsOK, 160)
	assert.Contains(t, adviceOn(o, "too_few_requests"), "1500 conversations")
}

func TestAdviceHeedsWhatTheExperimentShowed(t *testing.T) {
	o := ownPoint(t, `{"max_batch_size": 8}`, "", `, "running_mean": 8, "waiting_mean": 56, "ttft_mean_ms": 14000, "output_tps": 400, "model": "m"`)
	found := Of(o).Findings[0]
	require.Equal(t, engine.Settings{"max_batch_size": 64}, found.Try)
	o.Losers = []engine.Settings{{"engine": "vllm", "model": "m", "max_batch_size": 64}}
	assert.Contains(t, Of(o).Findings[0].Advice, "has measured that")

	o = ownPoint(t, `{}`, "", `, "status": "crashed", "output_tps": 100`)
	assert.NotContains(t, codes(Of(o)), "client_bottleneck")

	o = ownPoint(t, `{"tp": 2}`, "", `, "status": "oom", "output_tps": null, "log_tail": "File x, in load_weights\ntorch.OutOfMemoryError: CUDA out of memory."`)
	assert.Equal(t, engine.Settings{"tp": 4}, Of(o).Findings[0].Try)
}

func TestConversationsThatDidNotEndWereStillStarted(t *testing.T) {
	const cutOff = `, "conversational": true, "conversations_ok": 5, "requests_per_start": 20`
	assert.NotContains(t, codes(Of(ownPoint(t, `{}`, "", cutOff))), "too_few_requests")
	assert.Equal(t, 60.0, Understand(ownPoint(t, `{}`, "", cutOff+`, "concurrency": null, "request_rate": 3`)).offeredRate())
}

func TestACacheWithRoomIsNotBlamed(t *testing.T) {
	o := ownPoint(t, `{}`, "", `, "prefix_hit_rate": 0.1, "ideal_prefix_hit_rate": 0.8, "kv_capacity_tokens": 3000000`)
	o.Workload = workload.Spec{Turns: 4}
	assert.Contains(t, Of(o).Findings[0].Advice, "chat template")
	o.Row.SetInt(results.ISL, 30)
	o.Row.SetInt(results.InputTokens, 30*640)
	assert.NotContains(t, codes(Of(o)), "conversations_miss_cache", "contexts shorter than a block")
}
