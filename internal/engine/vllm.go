package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/results"
)

// vllm launches `vllm serve`. Everything goes on the command line, because its
// config files have ignored false values.
type vllm struct{}

var vllmFlags = map[string]string{
	"max_batch_size": "max-num-seqs",
	"max_num_tokens": "max-num-batched-tokens",
	"kv_fraction":    "gpu-memory-utilization",
	"moe_backend":    "moe-backend",
	"tp":             "tensor-parallel-size",
	"pp":             "pipeline-parallel-size",
	"dp":             "data-parallel-size",
	"max_seq_len":    "max-model-len",
	"kv_dtype":       "kv-cache-dtype",

	"chunked_prefill": "enable-chunked-prefill",
}

var vllmTraits = &Traits{
	Accepts:    launched(append(allKnobs(), "config_file")...),
	Spellings:  spellingsOf(vllmFlags, map[string]string{"tp": "tp", "pp": "pp", "dp": "dp"}),
	Rewrite:    dashed,
	Reserved:   []string{"host", "port", "model", "config"},
	GPUs:       parallelProduct,
	Entrypoint: "vllm",
	Failures: []Signature{
		outOfMemory(`No available memory for the cache blocks|larger than the available KV cache|when warming up sampler`),
		rejected(`is less than desired (GPU|CPU) memory utilization|Error in memory profiling`),
		rejected(`must be divisible by tensor parallel size|User-specified max_model_len|greater than or equal to max_num_seqs`),
		rejected(`error: (unrecognized arguments|argument)`),
		// "Engine core initialization failed" comes last and wraps whichever of these it was.
		rejected(`(Value|Assertion|NotImplemented|Import|OS)Error: |EngineCore encountered an issue`),
	},
	KVTokens: loggedCount(`KV cache size: ([\d,]+) tokens`),
	Overrides: []Override{
		{Knob: results.ChunkedPrefill, Value: true, line: found(`Chunked prefill is enabled`)},
	},
}

func (vllm) Traits() *Traits { return vllmTraits }

func (vllm) Launch(s Server, at Site) (Launch, error) {
	settings := maps.Clone(s.Settings)
	if settings.Bool("attention_dp") && settings.Int("dp", 1) == 1 {
		// As on the other engines, each of the tp GPUs becomes an attention rank.
		settings["dp"], settings["tp"] = settings.Int("tp", 1), 1
	}
	flags := flagsOf(settings, vllmFlags)
	if settings.Int("ep", 1) > 1 {
		flags["enable-expert-parallel"] = true
	}
	if !flags.Has("enable-prompt-tokens-details") {
		flags["enable-prompt-tokens-details"] = true // shows prefix-cache hits in usage
	}
	return Launch{
		Argv: slices.Concat([]string{s.program("vllm"), "serve", s.Model(), "--host", Loopback, "--port", strconv.Itoa(at.Port)}, nativeFlags(flags, true)),
		Env:  environment(s.Settings),
	}, nil
}

func (vllm) Probe(_ context.Context, s Server) (Install, error) {
	install, err := probePython(s, "vllm", "vllm")
	if strings.Contains(install.Version, "cpu") {
		install.GPUs = new(0)
	}
	return install, err
}
