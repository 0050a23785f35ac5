package planner

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/perfmodel"
)

// setup is a server in the performance model's terms: one deployment, or several alike that share the load.
type setup struct {
	perfmodel.Deployment
	replicas int
}

func (s subject) setup() setup {
	u := setup{Deployment: perfmodel.NewDeployment(*s.model, *s.gpu), replicas: 1}
	u.TP, u.PP, u.EP = s.Settings.Int("tp", 1), s.Settings.Int("pp", 1), s.Settings.Int("ep", 1)
	u.AttentionDP, u.ChunkedPrefill = s.Settings.Bool("attention_dp"), s.chunksPrefill()
	switch s.family {
	case vLLM:
		u.likeVLLM(s.Settings)
	case sgLang:
		u.likeSGLang(s.Settings)
	default:
		u.likeTensorRT(s.Settings)
	}
	u.MaxBatch, u.MaxTokens = s.Settings.Int("max_batch_size", u.MaxBatch), s.Settings.Int("max_num_tokens", u.MaxTokens)
	if fraction, ok := s.Settings["kv_fraction"].(float64); ok {
		u.KVFraction, u.KVRule = fraction, kvRules[s.family]
	}
	switch dtype := s.Settings.Text("kv_dtype"); {
	case strings.HasPrefix(dtype, "fp8"):
		u.KVPrecision = perfmodel.FP8
	case strings.Contains(dtype, "fp4"):
		u.KVPrecision = perfmodel.NVFP4
	}
	return u
}

var kvRules = map[family]perfmodel.KVRule{tensorRT: perfmodel.OfRemainder, vLLM: perfmodel.OfTotal, sgLang: perfmodel.OfStatic}

func (u *setup) likeTensorRT(s engine.Settings) {
	if moeTP := s.Int("native.moe_tensor_parallel_size", 0); moeTP > 0 {
		u.EP = s.Int("ep", u.TP/moeTP)
	}
	if s.Has("moe_backend") {
		u.MoEBackend = s.Text("moe_backend")
	}
	u.KVMaxTokens = s.Int("native.kv_cache_config.max_tokens", 0)
	u.Overlap = !s.Bool("native.disable_overlap_scheduler")
	u.StreamInterval = s.Int("native.stream_interval", 1)
	u.PostprocessWorkers = max(0, s.Int("native.num_postprocess_workers", 0))
	if s.Text("engine") == "trtllm-bench" {
		u.StreamInterval = 1 << 30 // it runs in-process, and detokenises nothing
	}
	const graphs = "native.cuda_graph_config"
	u.GraphPadding = s.Bool(graphs + ".enable_padding")
	switch listed, _ := s[graphs+".batch_sizes"].([]any); {
	case s.Has(graphs) && s[graphs] == nil:
		u.GraphSizes = nil
	case len(listed) > 0:
		u.GraphSizes = nil
		for _, size := range listed {
			if n, ok := size.(int); ok {
				u.GraphSizes = append(u.GraphSizes, n)
			}
		}
		slices.Sort(u.GraphSizes)
	default:
		u.GraphSizes = perfmodel.GraphSizes(min(s.Int(graphs+".max_batch_size", 0), maxUsers), u.GraphPadding)
	}
}

func (u *setup) likeVLLM(s engine.Settings) {
	u.KVRule, u.MaxBatch = perfmodel.OfTotal, 1024
	if u.GPU.MemoryBytes < 70*perfmodel.GiB || strings.Contains(strings.ToUpper(u.GPU.Name), "A100") {
		u.MaxBatch, u.MaxTokens = 256, 2048
	}
	var dp int
	u.TP, dp = vllmRanks(s)
	u.AttentionDP = dp > 1 && u.Model.Experts > 0 // experts are spread over all ranks, with or without EP
	if u.AttentionDP {
		u.AttentionTP, u.TP = u.TP, u.TP*dp
	} else {
		u.replicas = dp
	}
	if u.EP > 1 || s.Bool("attention_dp") {
		u.EP = u.TP
	}
	u.padGraphs(512, s.Bool("native.enforce-eager"))
}

// vllmRanks reads attention_dp without dp as the adapter does: each of the tp GPUs becomes a rank.
func vllmRanks(s engine.Settings) (tp, dp int) {
	tp, dp = s.Int("tp", 1), s.Int("dp", 1)
	if s.Bool("attention_dp") && dp == 1 {
		return 1, tp
	}
	return tp, dp
}

func (u *setup) likeSGLang(s engine.Settings) {
	u.MaxBatch, u.FreeDecodes = 4096, true // and, given no fraction, it finds one that fits, much as TensorRT-LLM does
	u.ChunkedPrefill = true                // unchunked, it still admits a prompt of any length
	if u.GPU.MemoryBytes >= 160*perfmodel.GiB {
		u.MaxTokens = 16384
	}
	if u.AttentionDP {
		dp := s.Int("dp", 1)
		if dp == 1 {
			dp = u.TP
		}
		u.AttentionTP, u.MaxBatch, u.MaxTokens = u.TP/dp, u.MaxBatch/dp, u.MaxTokens/dp
	} else {
		u.replicas = s.Int("dp", 1)
	}
	u.KVMaxTokens = s.Int("native.max-total-tokens", 0)
	u.padGraphs(256, s.Bool("native.disable-cuda-graph"))
}

func (u *setup) padGraphs(largest int, off bool) {
	u.GraphSizes, u.GraphPadding = nil, true
	if !off {
		u.GraphSizes = perfmodel.GraphSizes(largest, true)
	}
}
