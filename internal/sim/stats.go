package sim

import (
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/perfmodel"
	"github.com/infersweep/infersweep/internal/sched"
)

// iterationStats is one element of /metrics.
type iterationStats struct {
	Timestamp            string        `json:"timestamp"`
	Iter                 int           `json:"iter"`
	IterLatencyMS        float64       `json:"iterLatencyMS"`
	NumActiveRequests    int           `json:"numActiveRequests"`
	NumQueuedRequests    int           `json:"numQueuedRequests"`
	NumCompletedRequests int           `json:"numCompletedRequests"`
	MaxNumActiveRequests int           `json:"maxNumActiveRequests"`
	GPUMemUsage          int64         `json:"gpuMemUsage"`
	KVCache              kvCacheStats  `json:"kvCacheStats"`
	Batching             batchingStats `json:"inflightBatchingStats"`
}

type kvCacheStats struct {
	MaxNumBlocks   int     `json:"maxNumBlocks"`
	FreeNumBlocks  int     `json:"freeNumBlocks"`
	UsedNumBlocks  int     `json:"usedNumBlocks"`
	TokensPerBlock int     `json:"tokensPerBlock"`
	ReusedBlocks   int     `json:"reusedBlocks"` // 0, as there is no prefix cache
	CacheHitRate   float64 `json:"cacheHitRate"`
}

type batchingStats struct {
	NumScheduledRequests int `json:"numScheduledRequests"`
	NumContextRequests   int `json:"numContextRequests"`
	NumGenRequests       int `json:"numGenRequests"`
	NumPausedRequests    int `json:"numPausedRequests"` // 0, as nothing is evicted
	NumCtxTokens         int `json:"numCtxTokens"`
}

// statsBuffer keeps the latest steps until they are read.
type statsBuffer struct {
	model          *loadedModel
	log            *logger
	keep, print    bool
	capacity, iter int

	mu    sync.Mutex
	steps []iterationStats
}

func newStatsBuffer(model *loadedModel, s settings, log *logger) *statsBuffer {
	return &statsBuffer{
		model: model, log: log, capacity: get(s, "max_stats_len", 1000),
		keep: get(s, "enable_iter_perf_stats", false), print: get(s, "print_iter_log", false),
	}
}

func (b *statsBuffer) record(step *sched.Step, took time.Duration, s *sched.Scheduler) {
	b.iter++
	work, limits := step.Total, b.model.Limits
	promptTokens := work.Tokens - work.Decodes
	if b.print {
		b.log.info("iter = %d, num_scheduled_requests: %d, states = {'num_ctx_requests': %d, 'num_ctx_tokens': %d, 'num_generation_tokens': %d}",
			b.iter, work.Batch(), work.Prefills, promptTokens, work.Decodes)
	}
	if !b.keep {
		return
	}
	const block = perfmodel.KVBlockTokens
	blocks, used := limits.Ranks*limits.KVTokens/block, (s.ReservedKV()+block-1)/block
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.steps) == b.capacity {
		b.steps = b.steps[1:]
	}
	b.steps = append(b.steps, iterationStats{
		Timestamp: time.Now().Format("01-02-2006 15:04:05.000000"), Iter: b.iter, IterLatencyMS: took.Seconds() * 1000,
		NumActiveRequests: work.Batch(), NumQueuedRequests: s.Waiting(), NumCompletedRequests: len(step.Finished),
		MaxNumActiveRequests: limits.Ranks * limits.MaxBatch, GPUMemUsage: int64(b.model.Memory.Used()),
		KVCache: kvCacheStats{MaxNumBlocks: blocks, FreeNumBlocks: blocks - used, UsedNumBlocks: used, TokensPerBlock: block},
		Batching: batchingStats{
			NumScheduledRequests: work.Batch(), NumContextRequests: work.Prefills,
			NumGenRequests: work.Decodes, NumCtxTokens: promptTokens,
		},
	})
}

func (b *statsBuffer) drain() []iterationStats {
	b.mu.Lock()
	defer b.mu.Unlock()
	steps := append([]iterationStats{}, b.steps...)
	b.steps = b.steps[:0]
	return steps
}
