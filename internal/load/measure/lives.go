package measure

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/load/client"
	"github.com/infersweep/infersweep/internal/results"
)

// life is what the load started: a conversation, or a request on its own in a mix. Times are in seconds.
type life struct {
	part, requests int
	began, ended   float64
	// over is unset for a conversation that a duration cut off.
	over bool
}

// lives are by conversation. Requests on their own are below 0.
type lives map[int64]*life

func (ls lives) add(r *results.Request, place client.Place) {
	id := -1 - r.Index
	if r.Conversation != nil {
		id = *r.Conversation
	}
	if ls[id] == nil {
		ls[id] = &life{part: place.Part, began: r.SentS}
	}
	l := ls[id]
	l.requests++
	l.began, l.ended, l.over = min(l.began, r.SentS), max(l.ended, r.EndedS), l.over || !r.OK || l.requests == place.Due
}

// window treats conversations as spans.window treats requests: the load builds up until the opening ones have ended,
// and falls from the last start on. Each part of a mix has opening ones of its own, as a short request says nothing of a long talk.
func (ls lives) window() (w window) {
	firstEnds := map[int]float64{}
	for _, l := range ls {
		if first, known := firstEnds[l.part]; l.over && (!known || l.ended < first) {
			firstEnds[l.part] = l.ended
		}
	}
	for _, l := range ls {
		w.end = max(w.end, l.began)
		if first, known := firstEnds[l.part]; known && l.began >= first {
			continue
		}
		if w.opening, w.start = w.opening+1, max(w.start, l.ended); !l.over {
			w.start = math.Inf(1)
		}
	}
	w.start = max(w.start, ls.builtUp())
	return w
}

// builtUp returns when the load had nearly reached its level, though the first conversations may have been short ones:
// after a lifetime which covers nine in ten requests.
func (ls lives) builtUp() float64 {
	began, requests := math.Inf(1), 0
	for _, l := range ls {
		began, requests = min(began, l.began), requests+l.requests
	}
	left := 0.9 * float64(requests)
	for _, l := range slices.SortedFunc(maps.Values(ls), func(a, b *life) int { return cmp.Compare(a.ended-a.began, b.ended-b.began) }) {
		if left -= float64(l.requests); left <= 0 {
			return began + l.ended - l.began
		}
	}
	return 0
}

// window is the point's steady part. Conversations that were brought under way before it are a full load from the start.
func (s *summary) window() window {
	if s.point.Workload.Converses() && !s.point.Load.Staggers() {
		return s.lives.window()
	}
	return s.spans.window()
}

// seconds is what rates are divided by. Users who are there for a duration count while they think too.
func (s *summary) seconds() float64 {
	if load := s.point.Load; s.point.Workload.Converses() && load.Staggers() && load.Count() == 0 {
		return max(load.Duration.Seconds(), s.spans.lastEnd())
	}
	return s.spans.seconds()
}
