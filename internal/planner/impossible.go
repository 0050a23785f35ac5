// Package planner judges a server configuration before a GPU is spent on it.
//
// Impossible states certainties, for which a point is skipped. Estimate and Forecast run the simulator's
// scheduler in virtual time, and only ever warn.
package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/perfmodel"
	"github.com/infersweep/infersweep/internal/workload"
)

// family groups the engines that share a scheduler and the meaning of their knobs.
type family int

const (
	unmodelled family = iota
	tensorRT
	vLLM
	sgLang
)

var families = map[string]family{"trtllm": tensorRT, "trtllm-bench": tensorRT, "sim": tensorRT, "vllm": vLLM, "sglang": sgLang}

// subject is a server with what is known of its model and GPU, either of which may be nil.
type subject struct {
	engine.Server
	family family
	model  *perfmodel.Model
	gpu    *perfmodel.GPU
}

func newSubject(server engine.Server, gpu string) subject {
	return subject{server, families[server.EngineName()], findModel(server), findGPU(gpu)}
}

// Impossible says why a server is certain not to serve a workload as asked, or returns "".
// The GPU is a type or a device name, or "" if unknown.
func Impossible(server engine.Server, w workload.Spec, gpu string) string {
	return newSubject(server, gpu).impossible(w)
}

func (s subject) impossible(w workload.Spec) string {
	switch s.family {
	case tensorRT:
		return cmp.Or(s.unevenExperts(), s.foreignBackend(), s.promptOverBudget(w))
	case vLLM:
		return cmp.Or(s.refusedByVLLM(), s.foreignBackend(), s.promptOverBudget(w))
	case sgLang:
		return cmp.Or(s.unevenExperts(), s.unevenRanks(), s.foreignBackend())
	}
	return ""
}

func (s subject) unevenExperts() string {
	if tp, ep := s.Settings.Int("tp", 1), s.Settings.Int("ep", 1); tp%ep != 0 && !s.Settings.Has("native.context_parallel_size") {
		return fmt.Sprintf("ep (%d) does not divide tp (%d)", ep, tp)
	}
	return ""
}

func (s subject) unevenRanks() string {
	if tp, dp := s.Settings.Int("tp", 1), s.Settings.Int("dp", 1); s.Settings.Bool("attention_dp") && tp%dp != 0 {
		return fmt.Sprintf("with attention_dp, dp (%d) must divide tp (%d)", dp, tp)
	}
	return ""
}

var blackwellOnly = map[family][]string{
	tensorRT: {"TRTLLM", "DEEPGEMM"},
	vLLM:     {"FLASHINFER_TRTLLM", "FLASHINFER_CUTEDSL"},
	sgLang:   {"FLASHINFER_TRTLLM", "FLASHINFER_TRTLLM_ROUTED", "FLASHINFER_CUTEDSL"},
}

func (s subject) foreignBackend() string {
	if s.gpu == nil || s.dense() {
		return ""
	}
	if backend := s.Settings.Text("moe_backend"); s.gpu.SM < 100 && slices.Contains(blackwellOnly[s.family], backend) {
		return fmt.Sprintf("moe_backend %s needs a Blackwell GPU (SM 100), and the %s is SM %d", backend, s.gpu.Name, s.gpu.SM)
	}
	return ""
}

func (s subject) dense() bool { return s.model != nil && s.model.Experts == 0 }

func (s subject) chunksPrefill() bool {
	if s.Settings.Has("chunked_prefill") {
		return s.Settings.Bool("chunked_prefill")
	}
	return s.family != tensorRT
}

// promptOverBudget judges by the shortest prompt. A dataset's prompts are not known.
func (s subject) promptOverBudget(w workload.Spec) string {
	budget := s.Settings.Int("max_num_tokens", 0)
	if budget == 0 && s.family == tensorRT && s.EngineName() != "trtllm-bench" { // the others choose one to suit
		budget = perfmodel.DefaultMaxTokens
	}
	if s.chunksPrefill() || budget == 0 || w.Dataset != "" || w.ISL <= budget {
		return ""
	}
	return fmt.Sprintf("a prompt of %d tokens exceeds max_num_tokens (%d), and chunked_prefill is off", w.ISL, budget)
}

func (s subject) refusedByVLLM() string {
	budget, batch, length := s.Settings.Int("max_num_tokens", 0), s.Settings.Int("max_batch_size", 0), s.Settings.Int("max_seq_len", 0)
	tp, _ := vllmRanks(s.Settings)
	switch {
	case budget > 0 && budget < batch:
		return fmt.Sprintf("vLLM needs max_num_tokens (%d) to be at least max_batch_size (%d)", budget, batch)
	case budget > 0 && budget < length && !s.chunksPrefill():
		return fmt.Sprintf("without chunked_prefill, vLLM needs max_num_tokens (%d) to be at least max_seq_len (%d)", budget, length)
	case s.model != nil && s.model.QueryHeads%tp != 0:
		return fmt.Sprintf("tp (%d) does not divide the model's %d attention heads", tp, s.model.QueryHeads)
	case s.dense() && s.Settings.Int("ep", 1) > 1:
		return "vLLM refuses expert parallelism for a model without experts"
	}
	return ""
}
