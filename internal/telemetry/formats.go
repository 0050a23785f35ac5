package telemetry

import (
	"bytes"
	"encoding/json"
	"math"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// readSteps reads TensorRT-LLM's array of engine steps.
func readSteps(body []byte) ([]reading, bool) {
	var steps []struct {
		LatencyMS float64 `json:"iterLatencyMS"`
		Active    float64 `json:"numActiveRequests"`
		Queued    float64 `json:"numQueuedRequests"`
		KV        struct {
			Blocks float64  `json:"maxNumBlocks"`
			Used   float64  `json:"usedNumBlocks"`
			Reused *float64 `json:"reusedBlocks"`
			Missed *float64 `json:"missedBlocks"`
		} `json:"kvCacheStats"`
		Batch struct {
			Scheduled *float64 `json:"numScheduledRequests"`
			Paused    *float64 `json:"numPausedRequests"`
		} `json:"inflightBatchingStats"`
	}
	if json.Unmarshal(body, &steps) != nil {
		return nil, false
	}
	readings := make([]reading, len(steps))
	for i, step := range steps {
		r := reading{stepMS: &step.LatencyMS, running: step.Batch.Scheduled, paused: step.Batch.Paused, waiting: &step.Queued}
		if r.running != nil {
			// "Active" includes requests that the step had no room for.
			r.waiting = new(step.Queued + max(0, step.Active-*r.running))
		}
		if step.KV.Blocks > 0 {
			r.kvUsage = new(step.KV.Used / step.KV.Blocks)
		}
		if step.KV.Reused != nil && step.KV.Missed != nil {
			r.prefixHits, r.prefixQueries = step.KV.Reused, new(*step.KV.Reused+*step.KV.Missed)
		}
		readings[i] = r
	}
	return readings, true
}

// readPrometheus reads the text of vLLM, SGLang or llama.cpp. Newer names come first.
func readPrometheus(body []byte) (reading, bool) {
	// The families before a malformed line are still good.
	families, _ := new(expfmt.TextParser).TextToMetricFamilies(bytes.NewReader(body))
	find := func(average bool, names ...string) *float64 {
		for _, name := range names {
			if total, ranks := acrossRanks(families[name]); ranks > 0 && average {
				return new(total / float64(ranks))
			} else if ranks > 0 {
				return &total
			}
		}
		return nil
	}
	r := reading{
		running:       find(false, "vllm:num_requests_running", "sglang:num_running_reqs", "llamacpp:requests_processing"),
		waiting:       find(false, "vllm:num_requests_waiting", "sglang:num_queue_reqs", "llamacpp:requests_deferred"),
		kvUsage:       find(true, "vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage"),
		preemptions:   find(false, "vllm:num_preemptions_total", "sglang:num_retracted_requests_total"),
		prefixHits:    find(false, "vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total", "sglang:cached_tokens_total"),
		prefixQueries: find(false, "vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total", "sglang:prompt_tokens_total"),
	}
	return r, len(families) > 0
}

// acrossRanks adds up a family's series. The tensor- and pipeline-parallel ranks
// of one replica all report the same requests, so they count once.
func acrossRanks(family *dto.MetricFamily) (total float64, ranks int) {
	byReplica := map[string]float64{}
	for _, series := range family.GetMetric() {
		replica := ""
		for _, label := range series.GetLabel() {
			if name := label.GetName(); name != "tp_rank" && name != "pp_rank" && name != "moe_ep_rank" {
				replica += name + "=" + label.GetValue() + ","
			}
		}
		v := series.GetGauge().GetValue() + series.GetCounter().GetValue() + series.GetUntyped().GetValue()
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			byReplica[replica] = max(byReplica[replica], v)
		}
	}
	for _, v := range byReplica {
		total += v
	}
	return total, len(byReplica)
}
