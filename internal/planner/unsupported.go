package planner

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/loadgen"
	"github.com/infersweep/infersweep/internal/workload"
)

// Unsupported says why an engine has no way to do what a point asks, or returns "".
// Measuring something else under the same name would give a wrong number.
func Unsupported(server engine.Server, w workload.Spec, load loadgen.Load) string {
	s := server.Settings
	offline, ep, gpus := server.Engine().Traits().Offline, s.Int("ep", 1), s.Int("tp", 1)*s.Int("dp", 1)
	switch {
	case offline && (load.RequestRate > 0 || load.Duration > 0 || load.Requests == 0 || load.Arrival == loadgen.ArrivalTrace):
		return server.EngineName() + " takes a count of requests and a concurrency, not a rate, a trace or a duration"
	case offline && (w.API != "" || len(w.Extra) > 0):
		return server.EngineName() + " has no HTTP API, so api and extra do not apply"
	case server.EngineName() == "vllm" && ep > 1 && ep != gpus:
		return fmt.Sprintf("vLLM spreads experts over all of tp x dp (%d), so ep cannot be %d", gpus, ep)
	}
	return ""
}
