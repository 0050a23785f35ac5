package pasted

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/infersweep/infersweep/internal/engine"
)

var (
	entryLine  = regexp.MustCompile(`^(\s*)([A-Za-z][\w-]*):(?:\s+(.*?))?\s*$`)
	numberItem = regexp.MustCompile(`^\s*- +(\d+)\s*$`)
	// Keys of a pod or a compose file have no underscore, or are these.
	containerKeys = []string{"container_name", "shm_size", "network_mode", "depends_on", "env_file", "working_dir", "device_ids"}
)

// children says which keys belong in each of TensorRT-LLM's blocks, for text that has lost its indentation.
var children = map[string]*regexp.Regexp{
	"cuda_graph_config":      regexp.MustCompile(`^(enable_padding|padding_enabled|max_batch_size|batch_sizes)$`),
	"kv_cache_config":        regexp.MustCompile(`^(free_gpu_memory_fraction|dtype|max_tokens|tokens_per_block|enable_(block|partial)_reuse|host_cache_size)$`),
	"moe_config":             regexp.MustCompile(`^(backend|load_balancer)$`),
	"attention_dp_config":    regexp.MustCompile(`^(enable_balance|timeout_iters|batching_wait_iters)$`),
	"scheduler_config":       regexp.MustCompile(`^(capacity_scheduler_policy|context_chunking_policy)$`),
	"speculative_config":     regexp.MustCompile(`^(decoding_type|num_nextn_predict_layers|max_draft_len|speculative_model\w*)$`),
	"pytorch_backend_config": regexp.MustCompile(`cuda_graph|overlap|^moe_backend$|^kv_cache_dtype$|^print_iter_log$`),
	"env_overrides":          regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`),
}

type entry struct {
	indent     int
	key, value string
}

// configIn returns the engine config nearest above the output, or else the first below it.
func configIn(engineName string, lines []string, output int) (config []flag) {
	var block []entry
	for i, line := range append(slices.Clone(lines), "end") {
		if match := entryLine.FindStringSubmatch(line); match != nil {
			block = append(block, entry{len(match[1]), match[2], match[3]})
		} else if item := numberItem.FindStringSubmatch(line); item != nil && len(block) > 0 {
			last := &block[len(block)-1]
			last.value = "[" + strings.TrimPrefix(strings.Trim(last.value, "[]")+","+item[1], ",") + "]"
		} else if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			found := settingsIn(block)
			if slices.ContainsFunc(found, func(f flag) bool { return isConfigKey(engineName, f.name) }) && (config == nil || i <= output) {
				config = found
			}
			block = nil
		}
	}
	return config
}

func isConfigKey(engineName, key string) bool {
	block, _, _ := strings.Cut(key, ".")
	return isKnob(engineName, key) || strings.HasPrefix(engineName, "trtllm") && (children[block] != nil || key == "stream_interval")
}

// settingsIn gives each value its dotted key.
func settingsIn(block []entry) (found []flag) {
	var parent *entry
	indented := false
	for i, e := range block {
		if parent != nil {
			indented = indented || e.indent > parent.indent
			known := children[parent.key]
			if e.indent <= parent.indent && (indented || known == nil || !known.MatchString(e.key)) {
				parent = nil
			}
		}
		key := e.key
		if parent != nil {
			key = parent.key + "." + key
		} else if !strings.ContainsAny(key, "_-") || key[0] < 'a' || slices.Contains(containerKeys, key) {
			continue
		}
		var value any
		if e.value == "" || e.value[0] == '#' {
			if parent == nil {
				parent, indented = &block[i], false
			}
		} else if e.value[0] != '|' && yaml.Unmarshal([]byte(e.value), &value) == nil {
			flat := engine.Flatten("", map[string]any{key: value})
			for _, name := range flat.Keys() {
				found = append(found, flag{name, flat[name]})
			}
		}
	}
	return found
}
