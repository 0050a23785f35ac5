package engine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/results"
)

// pattern is compiled on first use, to keep start-up quick.
type pattern func() *regexp.Regexp

func found(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// last returns the last group of the last match, or "".
func (p pattern) last(log string) string {
	matches := p().FindAllStringSubmatch(log, -1)
	if matches == nil {
		return ""
	}
	match := matches[len(matches)-1]
	return match[len(match)-1]
}

// count reads the last match as a number, or returns 0.
func (p pattern) count(log string) int {
	n, _ := strconv.Atoi(strings.ReplaceAll(p.last(log), ",", ""))
	return n
}

// loggedCount takes the last figure, because TensorRT-LLM builds a small trial cache first.
func loggedCount(expression string) func(Settings, string) int {
	line := found(expression)
	return func(_ Settings, log string) int { return line.count(log) }
}

// Override is a log line by which an engine admits to using another value than it was given.
type Override struct {
	Knob  *results.Column
	Value any
	line  pattern
}

// ReadLog returns the columns that a server's start-up log supplies or corrects.
func (s Server) ReadLog(log string) (results.Row, error) {
	traits, knobs := s.Engine().Traits(), s.Knobs()
	var warnings []string
	for _, o := range traits.Overrides {
		if asked := knobs[o.Knob.Name]; asked != nil && asked != o.Value && o.line.last(log) != "" {
			knobs[o.Knob.Name], knobs[o.Knob.Name+"_requested"] = o.Value, asked
			warnings = append(warnings, fmt.Sprintf("the engine ignored %s=%v and used %v", o.Knob.Name, asked, o.Value))
		}
	}
	row, err := KnobRow(knobs)
	for _, warning := range warnings {
		row.Warn(warning)
	}
	if traits.KVTokens != nil {
		if tokens := traits.KVTokens(s.Settings, log); tokens > 0 {
			row.SetInt(results.KVCapacityTokens, tokens)
		}
	}
	// The stand-in says so whichever adapter launched it.
	if strings.Contains(log, "infersweep simulator") {
		row.SetText(results.Source, results.SourceSimulated)
	}
	return row, err
}
