package engine

import (
	"fmt"
	"strings"
)

// renamedKeys maps keys of the 0.19 era, which sat under pytorch_backend_config, to today's.
var renamedKeys = map[string]string{
	"cuda_graph_batch_sizes":            "cuda_graph_config.batch_sizes",
	"cuda_graph_max_batch_size":         "cuda_graph_config.max_batch_size",
	"cuda_graph_padding_enabled":        "cuda_graph_config.enable_padding",
	"cuda_graph_config.padding_enabled": "cuda_graph_config.enable_padding",
	"moe_max_num_tokens":                "moe_config.max_num_tokens",
}

// modernise translates an outdated TensorRT-LLM key, and says so.
func modernise(key string, value any) (string, any, string) {
	old := strings.TrimLeft(key, "-")
	name := strings.TrimPrefix(old, "pytorch_backend_config.")
	on, isBool := value.(bool)
	switch {
	case name == "use_cuda_graph" && on:
		return "", nil, old + ": true is left out, as CUDA graphs are now on by default"
	case name == "use_cuda_graph" && isBool:
		return "cuda_graph_config", nil, old + ": false is now written cuda_graph_config: null"
	case name == "enable_overlap_scheduler":
		if name = "disable_overlap_scheduler"; isBool {
			value = !on
		}
	case renamedKeys[name] != "":
		name = renamedKeys[name]
	case name == old:
		return name, value, ""
	}
	shown := name
	if knob, ok := trtllmKnobs[name]; ok {
		shown = trtllmPaths[knob]
	}
	return name, value, fmt.Sprintf("%s is an old spelling, translated to %s", old, shown)
}
