package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// Tokenizers keep special and byte tokens at either end of the vocabulary. Ids
// between these bounds are ordinary text in every common one, and using no more
// of a larger vocabulary gives all engines the same prompts.
const (
	lowestID = 1000
	idLimit  = 32000
)

// Source returns the requests of one phase. Each key has its own prompts, so a
// prefix cache carries nothing from one point to the next. vocabulary is the
// model's number of tokens, or 0 if unknown.
func (s Spec) Source(key string, phase Phase, vocabulary int) Source {
	low, span := idRange(vocabulary)
	origin := generator("%d %q", s.Seed, key).IntN(span)
	return func(index int) Request {
		random := generator("%d %q %d %d", s.Seed, key, phase, index)
		prompt := make([]int32, s.ISL)
		for i := range prompt {
			prompt[i] = int32(low + random.IntN(span))
		}
		// The phases count away from one origin in opposite directions, so no two
		// prompts start alike until every id has been used.
		step := index % span
		if phase == Warmup {
			step = span - 1 - step
		}
		if len(prompt) > 0 {
			prompt[0] = int32(low + (origin+step)%span)
		}
		return Request{Prompt: prompt, MaxTokens: s.OSL}
	}
}

func idRange(vocabulary int) (low, span int) {
	limit := idLimit
	if vocabulary > 0 {
		limit = min(limit, vocabulary)
	}
	low = min(lowestID, limit/3)
	return low, limit - low
}

func generator(format string, identity ...any) *rand.Rand {
	sum := sha256.Sum256(fmt.Appendf(nil, format, identity...))
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])))
}
