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
	if p == nil {
		return ""
	}
	matches := p().FindAllStringSubmatch(log, -1)
	if matches == nil {
		return ""
	}
	match := matches[len(matches)-1]
	return match[len(match)-1]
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
	// TensorRT-LLM builds a small trial cache first, so the last figure counts.
	if tokens, err := strconv.Atoi(strings.ReplaceAll(traits.KVTokens.last(log), ",", "")); err == nil {
		row.SetInt(results.KVCapacityTokens, tokens)
	}
	// The stand-in says so whichever adapter launched it.
	if strings.Contains(log, "infersweep simulator") {
		row.SetText(results.Source, results.SourceSimulated)
	}
	return row, err
}
