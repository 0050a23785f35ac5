package engine

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Signature is log text that explains why a server died.
type Signature struct {
	// pattern is compiled on first use, to keep start-up quick.
	pattern     func() *regexp.Regexp
	outOfMemory bool
}

func lines(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`.*(?:` + pattern + `).*`) })
}

func outOfMemory(pattern string) Signature {
	return Signature{pattern: lines(pattern), outOfMemory: true}
}

func rejected(pattern string) Signature { return Signature{pattern: lines(pattern)} }

var (
	anyOutOfMemory = outOfMemory(`(?i)out of memory|OutOfMemoryError|cannot allocate memory`)
	anyError       = rejected(`(?i)\b(\w*error|exception|fatal|panic)\b`)
)

// Explain finds the line that says why the server died, if there is one, and
// whether it ran out of memory.
func (s Server) Explain(log string) (cause string, oom bool) {
	signatures := s.Engine().Traits().Failures
	// Memory comes first: engines follow it with errors of other kinds.
	split := slices.IndexFunc(signatures, func(sig Signature) bool { return !sig.outOfMemory })
	if split < 0 {
		split = len(signatures)
	}
	for _, sig := range slices.Concat(signatures[:split], []Signature{anyOutOfMemory}, signatures[split:], []Signature{anyError}) {
		if matches := sig.pattern().FindAllString(log, -1); matches != nil {
			cause = strings.Join(strings.Fields(matches[len(matches)-1]), " ")
			return strings.ToValidUTF8(cause[:min(len(cause), 400)], ""), sig.outOfMemory
		}
	}
	return "", false
}

// LoggedBySimulator reports whether the stand-in wrote the log, whichever adapter launched it.
func LoggedBySimulator(log string) bool { return strings.Contains(log, "infersweep simulator") }
