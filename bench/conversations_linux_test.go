package bench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkBesideRust takes turns with vLLM's Rust client, for single requests and for conversations.
func BenchmarkBesideRust(b *testing.B) {
	const long = 1616 // the two are close, and with fewer tokens the rival's start-up varies by more than they differ
	r := newRig(b)
	program := r.rival("vllm-rs")
	if program == "" {
		b.SkipNow()
	}
	r.serveDelays("--ttft 100ms --tpot 20ms")
	for b.Loop() {
		for name, turns := range map[string]int{"single": 0, "conversations": 4} {
			var ours, theirs []float64
			for range rounds {
				ours = append(ours, r.microsPerChunkOver(turns, long, func(load closedLoop) finished { _, done := r.infersweep(load); return done }))
				theirs = append(theirs, r.microsPerChunkOver(turns, long, func(load closedLoop) finished { return r.vllmRust(program, load) }))
			}
			b.Logf("%s, µs/chunk by round: infersweep %.1f, vllm-rs %.1f", name, ours, theirs)
			reportAtMost(b, middle(ours)/middle(theirs), name+"-times-rust", 1)
		}
	}
}

// BenchmarkBusyCore shares the client's core with three endless loops.
func BenchmarkBusyCore(b *testing.B) {
	r := newRig(b)
	r.serveDelays("--ttft 100ms --tpot 20ms")
	load := closedLoop{streams: 256, requests: 512, osl: 200}
	for b.Loop() {
		quiet, _ := r.infersweep(load)
		for range 3 {
			r.StartProgram("taskset", "-c", r.clientCore, "sh", "-c", "while :; do :; done")
		}
		busy, _ := r.infersweep(load)
		b.Logf("p99 ITL: %.2f ms quiet, %.2f ms busy", quiet.ITL, busy.ITL)
		if program := r.rival("vllm-rs"); program != "" {
			r.vllmRust(program, load)
			b.Logf("p99 ITL of vllm-rs, busy: %.2f ms", r.vllmFigures().ITL)
		}
		reportWithin(b, 100*(busy.ITL/quiet.ITL-1), "p99-itl-rise-%", 10)
	}
}

// BenchmarkOpenConversations holds 2,000 conversations of 32k tokens, all streaming at once.
func BenchmarkOpenConversations(b *testing.B) {
	const open = 2000
	r := newRig(b)
	r.serveDelays("--ttft 5s --tpot 100ms")
	for b.Loop() {
		_, done := r.infersweep(closedLoop{streams: open, requests: open, osl: 20, turns: 3, chat: true, flags: "--context 32k --think-time 1s"})
		require.Equal(b, open, r.truth().PeakStreams, "streams open at once")
		reportAtMost(b, done.peakMB, "MB", 1000)
	}
}

// BenchmarkThinkTime compares the pauses that the server saw with those that were asked for.
func BenchmarkThinkTime(b *testing.B) {
	r := newRig(b)
	r.serveDelays("--ttft 100ms --tpot 20ms")
	for b.Loop() {
		// 3 s outlasts a kept connection.
		for _, ms := range []float64{500, 3000} {
			got, _ := r.infersweep(closedLoop{streams: 64, requests: 64, osl: 20, turns: 4, chat: true, flags: fmt.Sprintf("--context 4k --think-time %gms", ms)})
			want := r.truth()
			require.Len(b, want.Pauses, 3*64)
			b.Logf("the median pause is %.2f ms longer than %g ms", middle(want.Pauses)-ms, ms)
			reportWithin(b, max(slices.Max(want.Pauses)-ms, ms-slices.Min(want.Pauses)), fmt.Sprintf("worst-error-ms-of-%g", ms), 10)
			reportWithin(b, got.TTFT-middle(want.TTFT), fmt.Sprintf("ttft-error-ms-of-%g", ms), 1)
		}
		// Only a long point meets the garbage collector.
		r.infersweep(closedLoop{streams: 64, requests: 64, osl: 20, turns: 30, chat: true, flags: "--context 4k --think-time 500ms"})
		pauses := slices.Sorted(slices.Values(r.truth().Pauses))
		within, _ := slices.BinarySearch(pauses, 510)
		b.Logf("in 30 turns, %d of %d pauses were over 10 ms too long, and the worst %.1f ms", len(pauses)-within, len(pauses), slices.Max(pauses)-500)
		reportWithin(b, pauses[len(pauses)*99/100]-500, "p99-error-ms-of-30-turns", 10)
	}
}
