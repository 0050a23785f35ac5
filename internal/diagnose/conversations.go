package diagnose

import (
	"cmp"
	"fmt"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/results"
)

// converses reports whether the load counts conversations, which are not in flight while they think.
func (f *Facts) converses() bool {
	return f.seen.Workload.Converses() || f.seen.number(results.Conversational) == 1
}

// started is how many times the load began something, and what: a concurrency and a rate count conversations, if there are any.
// It is 0 if unknown, as a row counts neither those that a duration cut off nor a mix's single requests.
func (f *Facts) started() (count int, what string) {
	if !f.converses() {
		return f.Requests, "requests"
	}
	if load := f.seen.Load; load.Duration == 0 && load.Requests > 0 {
		return load.Requests, "conversations"
	}
	ended := f.seen.number(results.ConversationsOK) + f.seen.number(results.ConversationsFailed)
	if each := f.seen.number(results.RequestsPerStart); f.seen.Load.Duration > 0 || f.mixed() || each > 0 && float64(f.Requests) > ended*each+0.5 {
		ended = 0
	}
	return int(ended), "conversations"
}

// offeredRate is in requests per second, of which a conversation brings several. It is 0 if unknown.
func (f *Facts) offeredRate() float64 {
	if !f.converses() {
		return f.RequestRate
	}
	if each := f.seen.number(results.RequestsPerStart); each > 0 {
		return f.RequestRate * each
	}
	if started, _ := f.started(); started > 0 {
		return f.RequestRate * float64(f.Requests) / float64(started)
	}
	return 0
}

// thinking is the mean number of users of a closed loop who were between turns.
func (f *Facts) thinking() float64 {
	if !f.converses() || f.RequestRate > 0 {
		return 0
	}
	started, _ := f.started()
	return max(0, float64(min(f.Concurrency, cmp.Or(started, f.Concurrency)))-f.InFlight)
}

// largestBlock is the most tokens of a prompt that a cache misses because it keeps only whole blocks.
const largestBlock = 64

func conversationsMissCache(f *Facts) *Finding {
	const worthReusing, kept = 0.2, 0.7 // of the prompts; of what could have been reused
	hits, reported := f.seen.Row.Number(results.PrefixHitRate)
	if !reported {
		hits, reported = f.seen.Row.Number(results.EnginePrefixHitRate)
	}
	ideal := f.seen.number(results.IdealPrefixHitRate)
	if !f.converses() || !reported || ideal < worthReusing || hits >= kept*ideal {
		return nil
	}
	found := &Finding{Confidence: Likely,
		Evidence: fmt.Sprintf("%.0f%% of the prompt tokens had been seen before, but only %.0f%% came from the cache, so later turns computed their contexts again.", 100*ideal, 100*hits)}
	pool := f.server.Pools()[0] // which takes the prompts
	open := ceilDiv(f.Concurrency, f.ranks())
	switch needed := open * (f.ISL + f.OSL - f.seen.Workload.SharedPrefix); {
	case f.seen.ShowsServer && !pool.Server.CachesPrefixes():
		found.Confidence, found.Evidence = Certain, found.Evidence+" The prefix cache is turned off."
		found.Advice = "Turn the prefix cache on."
		for key, off := range pool.Server.Remedies().NoPrefixCache {
			if f.server.Settings[key] == off {
				found.Try = engine.Settings{key: off == false}
			}
		}
	case pool.Replicas > 1 && f.server.StickyHeader() == "":
		found.Evidence += fmt.Sprintf(" The router does not keep a conversation on one of the %d servers.", pool.Replicas)
		found.Advice, found.Try = "Set router.policy to sticky.", engine.Settings{"router.policy": "sticky"}
	case f.server.Disaggregated():
		found.Confidence, found.Advice = Hypothesis, "A prefill server lacks the earlier answers, which were made elsewhere. If those are too short to explain it, it may evict contexts between turns: give it a larger cache, or add one."
	case f.effective.KV.Rule == engine.PerSlot && f.limits.batch > 0 && open > f.limits.batch:
		found.Evidence += fmt.Sprintf(" %d conversations take turns on %d slots, and each evicts the one before.", open, f.limits.batch)
		found.Advice, found.Try = fmt.Sprintf("Raise max_batch_size to %d.", open), engine.Settings{"max_batch_size": open}
	case f.limits.kvLogged && needed > f.limits.kvTokens:
		found.Confidence = Certain
		found.Evidence += fmt.Sprintf(" The cache evicts them between turns: %d open conversations need about %d tokens, and it holds %d.", open, needed, f.limits.kvTokens)
		found.Advice, found.Try = f.moreCache()
	case (ideal-hits)*float64(f.ISL) <= largestBlock:
		return nil
	case f.limits.kvLogged && f.Requests*(f.ISL+f.OSL) <= f.limits.kvTokens:
		found.Confidence = Hypothesis
		found.Evidence += " The cache has room for all that was sent, so the chat template may rewrite earlier turns."
		found.Advice = "See whether the model's chat template changes earlier turns, as some do when they drop the reasoning."
	default:
		found.Confidence = Hypothesis
		found.Evidence += " Either the cache evicts them between turns, or the chat template rewrites earlier turns."
		found.Advice, found.Try = f.moreCache()
	}
	return found
}
