package measure

import (
	"fmt"
	"math"
	"runtime"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/ballast"
	"github.com/infersweep/infersweep/internal/load/client"
	"github.com/infersweep/infersweep/internal/results"
)

const (
	probeInterval = 20 * time.Millisecond
	// A timer that runs shortestPause late means that the whole process stood still. Such pauses spoil
	// a point if they make up pausedShare of it or, since they reach every stream's tail, harmfulPause.
	shortestPause = 500 * time.Millisecond
	harmfulPause  = 2 * time.Second
	pausedShare   = 0.05
)

// strain is how hard this process found a phase.
type strain struct {
	seconds float64
	delayMS float64 // how late a timer ran, averaged over time; NaN if none was due
	cpu     float64 // share of the cores that it may use
	paused  time.Duration
}

// pauseFault says why pauses spoilt the phase, or is empty.
func (s strain) pauseFault() string {
	if s.paused < harmfulPause && s.paused.Seconds() <= pausedShare*s.seconds {
		return ""
	}
	return fmt.Sprintf("%s for %.1f s of the point's %.1f s, so its timings are wrong", clientPaused, s.paused.Seconds(), s.seconds)
}

// keepTimersPrompt keeps the garbage collector from holding up a turn that is due, which it does by 10 ms and more
// on a single thread. A second one costs a few percent of CPU, so loads without pauses go without.
func keepTimersPrompt() {
	if ballast.Hold(); runtime.NumCPU() == 1 {
		runtime.GOMAXPROCS(2)
	}
}

// startProbe watches this process until stop is called. A chunk waits to be read
// for about as long as a timer waits to run.
func startProbe() (stop func() strain) {
	start, used := time.Now(), cpuTime()
	done, delay := make(chan struct{}), make(chan float64)
	var paused time.Duration
	notePause := func(took time.Duration) {
		if took >= shortestPause {
			paused += took
		}
	}
	go func() {
		var weighted, watched float64
		for timer, set := time.NewTimer(probeInterval), start; ; {
			select {
			case <-done:
				notePause(time.Since(set)) // the last answers may have been waiting for us to wake
				delay <- weighted / watched
				return
			case <-timer.C:
			}
			took := time.Since(set)
			set = set.Add(took)
			notePause(took)
			weighted += client.Milliseconds(max(took-probeInterval, 0)) * took.Seconds()
			watched += took.Seconds()
			timer.Reset(probeInterval)
		}
	}()
	return func() strain {
		close(done)
		seconds := time.Since(start).Seconds()
		found := strain{seconds: seconds, cpu: (cpuTime() - used) / seconds / float64(min(runtime.GOMAXPROCS(0), runtime.NumCPU())), delayMS: <-delay}
		found.paused = paused // only now that the watcher has ended
		return found
	}
}

func cpuTime() (seconds float64) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return math.NaN()
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// tolerance says when the client's own delays matter. A delay must pass both its
// floor and its share of the latency that it distorts, in a point large enough
// that one hiccup of the machine cannot explain it.
type tolerance struct {
	share                    float64
	requests                 int
	seconds                  float64
	lagFloorMS, delayFloorMS float64
	// With its cores this busy, the process is the cause, and the lower floor applies.
	busyCPU, busyFloorMS float64
}

var (
	invalidClient  = tolerance{share: 0.1, requests: 50, seconds: 10, lagFloorMS: 500, delayFloorMS: 100, busyCPU: 0.95, busyFloorMS: 5}
	doubtfulClient = tolerance{share: 0.02, requests: 10, seconds: 2, lagFloorMS: 100, delayFloorMS: 20, busyCPU: 0.9}
)

// judgeClient returns the reasons why the point is invalid, and warns of milder cases.
func (s *summary) judgeClient(row results.Row) []string {
	if fault := s.clientFault(invalidClient); fault != "" {
		return []string{clientBehind + ": " + fault}
	}
	if fault := s.clientFault(doubtfulClient); fault != "" {
		row.Warn("the client was near its limit: " + fault)
	}
	return nil
}

func (s *summary) clientFault(t tolerance) string {
	if s.ok == 0 {
		return ""
	}
	if lag := s.clientLag.Percentile(90); s.clientLag.Len() >= t.requests && lag > max(t.lagFloorMS, t.share*s.e2e.Mean()) {
		return fmt.Sprintf("a tenth of the requests left %.0f ms late or more, not counting waits under the cap", lag)
	}
	floor := t.delayFloorMS
	if s.strain.cpu >= t.busyCPU {
		floor = t.busyFloorMS
	}
	if s.strain.seconds >= t.seconds && s.strain.delayMS > max(floor, t.share*s.ttft.Mean()) {
		return fmt.Sprintf("it ran %.1f ms late on average and used %.0f%% of its cores, against a mean TTFT of %.1f ms",
			s.strain.delayMS, 100*s.strain.cpu, s.ttft.Mean())
	}
	return ""
}
