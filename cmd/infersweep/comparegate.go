package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/analysis/compare"
	"github.com/infersweep/infersweep/internal/results"
)

var gapRemedies = map[string]string{
	compare.SameRows:     "one run reused the other's rows (measure with --fresh)",
	compare.TooFew:       "there are too few repeats (raise the spec's repeats on both sides)",
	compare.Drifted:      "a side's rows did not hold when it confirmed its winner (measure it with --fresh)",
	compare.NoFigures:    "a side has no figures for it",
	compare.NowWorks:     "a side has no figures for it",
	compare.DifferentSLO: "it was counted under different SLOs (measure both sides under one, with --fresh)",

	compare.DifferentEvals: "the two sides define that eval differently, or have different baselines",
	compare.TooFewItems:    "the eval has too few questions (raise its limit)",
	compare.NoInterval:     "its score in A is not above 0",
}

// applyGate passes only on evidence: of each metric that the user named, or else of any speed.
func (a *cli) applyGate(c compare.Comparison, percent float64, metricsNamed bool) error {
	if len(c.OnlyA) > 0 {
		a.Notef("warning: %d point(s) of A are not in B, and so are not judged", len(c.OnlyA))
	}
	if len(c.Matches) == 0 {
		return errors.New("no point matches, so the gate has nothing to pass")
	}
	var unjudged []string
	for _, gap := range c.Gaps(percent) {
		var reasons []string
		for _, verdict := range gap.Verdicts {
			reasons = append(reasons, gapRemedies[verdict])
		}
		a.Notef("warning: the gate cannot judge %s at %d of %d point(s): %s", gap.Metric, gap.Points, len(c.Matches), strings.Join(slices.Compact(reasons), "; "))
		if gap.Points == len(c.Matches) {
			unjudged = append(unjudged, gap.Metric)
		}
	}
	if points := c.Regressions(percent); points > 0 {
		return fmt.Errorf("%d point(s) regressed by more than %g%%", points, percent)
	}
	judgedSpeed := func(m *results.Column) bool { return m.Eval() == "" && !slices.Contains(unjudged, m.Name) }
	if len(unjudged) > 0 && (metricsNamed || !slices.ContainsFunc(c.Metrics, judgedSpeed)) {
		return fmt.Errorf("the gate judged nothing of %s, so it does not pass", strings.Join(unjudged, " and "))
	}
	return nil
}
