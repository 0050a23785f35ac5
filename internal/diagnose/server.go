package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/perfmodel"
	"github.com/infersweep/infersweep/internal/results"
)

const (
	graphConfig = "native.cuda_graph_config"
	manyStreams = 128
)

func outOfMemory(f *Facts) *Finding {
	found := &Finding{Confidence: Certain, Evidence: "The server ran out of memory: " + f.Error}
	if f.Status != results.StatusOOM {
		if f.seen.OutOfMemory == "" {
			return nil
		}
		found.Confidence, found.Evidence = Likely, fmt.Sprintf("The text says %q.", f.seen.OutOfMemory)
		if f.OutputTPS > 0 {
			found.Confidence, found.Evidence = Hypothesis, found.Evidence+" The launch that was measured ran, so that was probably another."
		}
	}
	fraction, given := f.Knobs["kv_fraction"].(float64)
	if !given {
		fraction = 0.9
	}
	lower := math.Round(85*fraction) / 100
	budget := max(cmp.Or(f.limits.budgetTokens, perfmodel.DefaultMaxTokens)/2, f.ISL+smallest(f.limits.batch, f.perRank()))
	switch component := f.seen.Row.Text(results.OOMComponent); {
	case f.Engine == "llamacpp":
		found.Advice = "Lower max_seq_len, max_batch_size or the layers on the GPU."
	case component == perfmodel.ComponentSampler && f.ISL > 0:
		found.Try = engine.Settings{"max_seq_len": 2 * (f.ISL + f.OSL)}
		found.Advice = fmt.Sprintf("The sampler did not fit. Lower max_seq_len: a request needs about %d.", f.ISL+f.OSL)
	case component != "" && component != perfmodel.ComponentKVCache:
		found.Try = engine.Settings{"max_num_tokens": budget}
		found.Advice = fmt.Sprintf("%q did not fit. Try max_num_tokens %d, and if the weights themselves are too large, raise tp or pp.", component, budget)
	case !f.tensorRT() && strings.Contains(strings.ToLower(f.Error+f.seen.OutOfMemory), "cache"):
		found.Try = engine.Settings{"kv_fraction": min(0.95, fraction+0.1)}
		found.Advice = "No room was left for the KV cache. Raise kv_fraction, lower max_seq_len, or raise tp."
	default:
		found.Advice = fmt.Sprintf("Lower kv_fraction from %g to %g before you lower max_num_tokens, which must stay above the prompt length plus the batch.", fraction, lower)
		found.Try = engine.Settings{"kv_fraction": lower}
	}
	return found
}

// batch is the usual number of requests in one rank's step.
func (f *Facts) batch() int {
	if f.Concurrency > 0 && f.RequestRate == 0 || f.Running == 0 {
		return smallest(f.perRank(), f.capacity()/f.ranks())
	}
	return ceilDiv(int(math.Round(f.Running)), f.ranks())
}

// graphMiss says why a decode step of that size has no CUDA graph, or returns "".
func (f *Facts) graphMiss(batch int) string {
	k := f.Knobs
	if k.Bool("native.enforce-eager") || k.Bool("native.disable-cuda-graph") || k.Has(graphConfig) && k[graphConfig] == nil {
		return "CUDA graphs are turned off"
	}
	if !f.seen.ShowsServer || batch == 0 {
		return ""
	}
	largest, padded := k.Int("native.cuda-graph-max-bs", k.Int("native.max-cudagraph-capture-size", 512)), true
	var sizes []int
	if f.tensorRT() {
		padded = k.Bool(graphConfig + ".enable_padding")
		listed, _ := k[graphConfig+".batch_sizes"].([]any)
		for _, item := range listed {
			if size, ok := item.(int); ok {
				sizes = append(sizes, size)
			}
		}
		if sizes == nil {
			sizes = perfmodel.GraphSizes(min(k.Int(graphConfig+".max_batch_size", 0), longest), padded)
		}
		largest = slices.Max(sizes)
	} else if f.Engine != "vllm" && f.Engine != "sglang" {
		return ""
	}
	switch {
	case batch > largest:
		return fmt.Sprintf("The batch is about %d and the largest CUDA graph is for %d", batch, largest)
	case !padded && !slices.Contains(sizes, batch) && batch != f.limits.batch:
		return fmt.Sprintf("The batch is about %d, no CUDA graph has that size, and padding is off", batch)
	}
	return ""
}

func (f *Facts) graphsFor(batch int) engine.Settings {
	for _, off := range []string{"native.enforce-eager", "native.disable-cuda-graph"} {
		if f.Knobs.Bool(off) {
			return engine.Settings{off: false}
		}
	}
	batch = cmp.Or(batch, manyStreams)
	switch f.Engine {
	case "vllm":
		return engine.Settings{"native.max-cudagraph-capture-size": batch}
	case "sglang":
		return engine.Settings{"native.cuda-graph-max-bs": batch}
	}
	try := engine.Settings{graphConfig + ".enable_padding": true, graphConfig + ".max_batch_size": batch}
	if f.Knobs.Has(graphConfig + ".batch_sizes") { // the engine refuses a list that ends elsewhere
		var sizes []any
		for _, size := range perfmodel.GraphSizes(batch, true) {
			sizes = append(sizes, size)
		}
		try[graphConfig+".batch_sizes"] = sizes
	}
	return try
}

func cudaGraphMiss(f *Facts) *Finding {
	why := f.graphMiss(f.batch())
	if why == "" {
		return nil
	}
	found := &Finding{Confidence: Hypothesis, Try: f.graphsFor(min(f.batch(), largestBatch)), Evidence: why + ", so the host launches every kernel of every decode step."}
	if strings.HasSuffix(why, "turned off") {
		found.Confidence = Likely
	}
	found.Advice = "Capture graphs for the batch: set " + describe(found.Try) + "."
	return f.weigh(found)
}

func hostStreamingOverhead(f *Facts) *Finding {
	if f.Engine != "trtllm" && f.Engine != "sim" || !f.seen.ShowsServer || f.Running < manyStreams ||
		f.Knobs.Int("native.stream_interval", 1) > 1 || f.Knobs.Int("native.num_postprocess_workers", 0) > 0 {
		return nil
	}
	found := &Finding{Confidence: Hypothesis, Try: engine.Settings{"native.stream_interval": 10, "native.num_postprocess_workers": 4},
		Evidence: fmt.Sprintf("With stream_interval 1 and no postprocess workers, one process detokenises and sends a chunk for each of %s streams at every step: %s chunks a second.", num(f.Running), num(f.OutputTPS)),
		Advice:   "Set stream_interval to 10 and num_postprocess_workers to 4. TTFT is unaffected, and text arrives ten tokens at a time."}
	if step := f.seen.number(results.StepMeanMS); step > 0 && f.TPOTMS > 2*step && f.slowSteps() {
		found.Confidence = Likely
		found.Evidence += fmt.Sprintf(" The engine's steps took %s ms, but the client got a token every %s ms.", num(step), num(f.TPOTMS))
		return found
	}
	return f.weigh(found)
}

func moeBackendMismatch(f *Facts) *Finding {
	asked := strings.ToUpper(f.Knobs.Text("moe_backend"))
	if !f.tensorRT() || asked == "" || asked == "AUTO" {
		return nil
	}
	model, knownModel := perfmodel.FindModel(f.Model)
	gpu, knownGPU := perfmodel.FindGPU(f.GPU)
	d := perfmodel.NewDeployment(model, gpu)
	suited, _ := d.Backend()
	d.MoEBackend = asked
	_, fellBack := d.Backend()
	found := &Finding{Confidence: Likely}
	switch ran := f.seen.Row.Text(results.MoEBackend); {
	case ran != "" && !strings.EqualFold(ran, asked):
		found.Confidence, found.Evidence = Certain, fmt.Sprintf("moe_backend is %s, but the engine's log says that it used %s.", asked, ran)
	case knownModel && model.Experts == 0:
		return nil
	case asked == "VANILLA":
		found.Evidence = "moe_backend VANILLA is a reference implementation, not a fused kernel."
	case knownModel && knownGPU && (fellBack || suited == "TRITON" && asked != suited):
		found.Evidence = fmt.Sprintf("moe_backend %s does not suit %s experts on the %s.", asked, model.ExpertPrecision, gpu.Name)
	case knownGPU && gpu.SM < 100 && (asked == "TRTLLM" || asked == "DEEPGEMM"):
		found.Evidence = fmt.Sprintf("moe_backend %s is for Blackwell GPUs, and the %s is not one.", asked, gpu.Name)
	default:
		return nil
	}
	found.Try = engine.Settings{"moe_backend": cmp.Or(suited, "CUTLASS")}
	found.Advice = "Set " + describe(found.Try) + "."
	return found
}

func describe(change engine.Settings) string {
	var parts []string
	for _, key := range change.Keys() {
		parts = append(parts, fmt.Sprintf("%s to %v", strings.TrimPrefix(key, "native."), change[key]))
	}
	return strings.Join(parts, " and ")
}
