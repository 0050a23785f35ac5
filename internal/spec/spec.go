// Package spec reads an experiment's YAML file, strictly, and keeps the line of every value.
package spec

import (
	"time"

	"github.com/infersweep/infersweep/internal/results"
)

// Spec is an experiment as written. Package plan expands it.
type Spec struct {
	Name     string
	Path     string
	Text     string
	GPU      string
	Repeats  int
	SLO      results.SLO
	Timeouts Timeouts
	Tune     *Tune
}

// Timeouts bound the stages of a trial. Zero means no limit.
type Timeouts struct{ Launch, Stall, Point, Request time.Duration }

// Tune says what a search looks for.
type Tune struct {
	Maximize string
	Budget   Budget
}

// Budget says when a search stops. Zero means no limit.
type Budget struct {
	Launches int
	GPUHours float64
	Time     time.Duration
}

// Load reads a spec file.
func Load(path string, overrides []string) (*Spec, error) { return Parse(path, nil, overrides) }

// Parse reads a spec's text.
func Parse(path string, _ []byte, _ []string) (*Spec, error) {
	return nil, Problems{{Pos{File: path}, "the spec reader is not written yet"}}
}
