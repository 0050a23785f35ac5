package workload

import (
	"context"
	"time"
)

// Request is what one request asks of the server.
type Request struct {
	Prompt []int32 // token ids
	// Text, if set, is sent instead of Prompt.
	Text string
	// PromptTokens is the expected length of the prompt, or 0 if unknown. For text it
	// may be a token or two off, and leaves out what the server adds, such as a chat template.
	PromptTokens int
	MaxTokens    int
	// At is when a trace sends the request, counted from its first.
	At time.Duration
}

// Source returns the request of an index. It is a pure function, so no prompt
// has to be kept in memory.
type Source func(index int) Request

// Phase keeps warm-up prompts apart from measured ones.
type Phase int

// The phases of a point.
const (
	Measured Phase = iota
	Warmup
)

// Server is what a workload needs to know of the server that it is sent to.
type Server struct {
	Model string
	// Vocabulary is the model's number of tokens, or 0 if unknown.
	Vocabulary int
	// Tokenize asks the server. It may be nil.
	Tokenize func(ctx context.Context, text string) ([]int32, error)
}

// Workload is a Spec that is ready to give requests.
type Workload struct {
	spec       Spec
	vocabulary int
}

// Open loads what the workload needs.
func (s Spec) Open(_ context.Context, server Server) (*Workload, error) {
	return &Workload{spec: s, vocabulary: server.Vocabulary}, nil
}

// Len is the number of requests in a trace, and 0 for an endless workload.
func (w *Workload) Len() int { return 0 }

// Source returns the requests of one phase.
func (w *Workload) Source(key string, phase Phase) Source {
	return w.spec.Source(key, phase, w.vocabulary)
}
