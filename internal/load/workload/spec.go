// Package workload turns a seeded description of traffic into requests.
package workload

import "time"

// The formats of Spec.Dataset.
const (
	ShareGPT = "sharegpt"
	TRTLLM   = "trtllm"
	JSONL    = "jsonl"
	Mooncake = "mooncake"
	ChatLog  = "chat"
	Weka     = "weka"
	Azure    = "azure"
)

// Chat is the Spec.API of /v1/chat/completions.
const Chat = "chat"

// Recorded is the Spec.History in which the server's own answers are not sent back to it.
const Recorded = "recorded"

// Spec describes the requests of a point. The JSON of its Identity is hashed into
// point IDs, so every field is omitted at its default and no field is ever renamed.
type Spec struct {
	// ISL and OSL are fixed lengths, or the low ends of ranges.
	ISL  int   `json:"isl,omitempty"`
	OSL  int   `json:"osl,omitempty"`
	Seed int64 `json:"seed,omitempty"`
	// MaxISL and MaxOSL are the inclusive high ends of ranges, and 0 for fixed lengths.
	MaxISL int `json:"max_isl,omitempty"`
	MaxOSL int `json:"max_osl,omitempty"`
	// SharedPrefix is how many of a prompt's ISL tokens are common to a point.
	SharedPrefix int `json:"shared_prefix,omitempty"`

	Dataset string `json:"dataset,omitempty"`
	Path    string `json:"path,omitempty"`
	// Digest is that of the dataset's content when the spec was read.
	Digest string `json:"digest,omitempty"`
	// Samples is how many different samples the point can use, or 0 if unknown. It
	// only spares the work of loading more.
	Samples int `json:"samples,omitempty"`

	// Tokenizer is a model name, or the path of a file with TokenizerDigest.
	Tokenizer       string `json:"tokenizer,omitempty"`
	TokenizerDigest string `json:"tokenizer_digest,omitempty"`

	// API is Chat, or empty for completions.
	API string `json:"api,omitempty"`
	// Extra holds more fields for each request's body.
	Extra map[string]any `json:"extra,omitempty"`

	// Turns and MaxTurns are a conversation's length, as ISL and MaxISL are a prompt's. For a dataset, Turns is a cap.
	Turns    int `json:"turns,omitempty"`
	MaxTurns int `json:"max_turns,omitempty"`
	// Sessions is set if a dataset's entries are conversations.
	Sessions bool `json:"sessions,omitempty"`
	// Context is the tokens that open a conversation. SharedPrefix is then a part of it.
	Context int `json:"context,omitempty"`
	// ThinkTime and MaxThinkTime are the pause after an answer, and replace a dataset's. LongestPause caps a dataset's.
	ThinkTime     time.Duration `json:"think_time,omitempty"`
	MaxThinkTime  time.Duration `json:"max_think_time,omitempty"`
	LongestPause  time.Duration `json:"longest_pause,omitempty"`
	History       string        `json:"history,omitempty"`
	SessionHeader string        `json:"session_header,omitempty"`
	// Scale multiplies a trace's lengths. 0 is 1.
	Scale float64 `json:"scale,omitempty"`
	// Reach is how far the conversations grow.
	Reach Reach `json:"reach,omitzero"`

	// Mix, if set, is all that there is to the workload.
	Mix []Part `json:"mix,omitempty"`
}

// Reach is the most tokens of one request: in its Prompt, and in Total with its output.
type Reach struct {
	Prompt int `json:"prompt"`
	Total  int `json:"total"`
}

func (r *Reach) include(prompt, output int) {
	r.Prompt, r.Total = max(r.Prompt, prompt), max(r.Total, prompt+output)
}

// Identity leaves out what does not change the requests, such as where files are.
func (s Spec) Identity() Spec {
	return s.EachPart(func(part *Spec) {
		if part.Path, part.Samples, part.Reach = "", 0, (Reach{}); part.TokenizerDigest != "" {
			part.Tokenizer = ""
		}
	})
}

// Converses reports whether there are conversations among the requests.
func (s Spec) Converses() bool {
	return s.anyPart(func(part Spec) bool { return part.Turns > 0 || part.Sessions })
}

// Thinks reports whether conversations may pause between their turns.
func (s Spec) Thinks() bool {
	return s.anyPart(func(part Spec) bool { return part.ThinkTime+part.MaxThinkTime > 0 || part.Traced() && part.Sessions })
}

// Live reports whether a conversation's later turns carry the server's own answers.
func (s Spec) Live() bool { return s.Converses() && s.History != Recorded && !s.Traced() }

// Traced reports whether the dataset has lengths in place of text.
func (s Spec) Traced() bool { return s.Dataset == Mooncake || s.Dataset == Weka || s.Dataset == Azure }

// Random reports whether any prompts are random tokens rather than real text.
// trtllm-bench's datasets usually are.
func (s Spec) Random() bool {
	return s.anyPart(func(part Spec) bool { return part.Dataset == "" || part.Dataset == TRTLLM || part.Traced() })
}

// PlansPrefixHits reports whether prompts are meant to share prefixes.
func (s Spec) PlansPrefixHits() bool {
	return s.Converses() || s.anyPart(func(part Spec) bool { return part.SharedPrefix > 0 || part.Dataset == Mooncake })
}

// Lengths returns the tokens of every request, or 0 where they vary.
func (s Spec) Lengths() (isl, osl int) {
	if s.Converses() {
		return 0, 0
	}
	if s.MaxISL == 0 {
		isl = s.ISL
	}
	if s.MaxOSL == 0 {
		osl = s.OSL
	}
	return isl, osl
}
