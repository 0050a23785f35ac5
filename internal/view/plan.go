package view

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/plan"
	"github.com/infersweep/infersweep/internal/planner"
	"github.com/infersweep/infersweep/internal/spec"
	"github.com/infersweep/infersweep/internal/trial"
)

// Plan writes what a spec would launch and measure. There is a launch for each variant.
func Plan(w io.Writer, s *spec.Spec, planned *plan.Plan, launches []engine.Launch, forecast *planner.Sweep) error {
	p, buffered := newPage(w), bufio.NewWriter(w)
	p.w = buffered
	for i, v := range planned.Variants {
		if err := p.variant(v, launches[i], planned.Repeats); err != nil {
			return err
		}
		p.variantForecast(v, forecast.Variants[i])
		p.line("")
	}
	if len(planned.Dropped) > 0 {
		p.sayf(bold, "Dropped")
		for _, dropped := range planned.Dropped {
			p.sayf(plain, "  %s: %s", dropped.Label, dropped.Reason)
		}
		p.line("")
	}
	for _, note := range planned.Notes {
		p.sayf(plain, "Note: %s", note)
	}
	if slices.ContainsFunc(planned.Variants, func(v plan.Variant) bool { return v.Server.Engine().Traits().Simulated }) {
		p.sayf(plain, "Note: the sim engine gives SIMULATED figures.")
	}
	p.sweepForecast(planned, forecast)
	p.sayf(bold, "%s: %s, %s, %s", s.Name,
		count(len(planned.Variants), "variant"), count(planned.Repeats, "repeat"), count(planned.NumPoints(), "point"))
	return buffered.Flush()
}

func (p page) variant(v plan.Variant, launch engine.Launch, repeats int) error {
	facts := v.ID + ", " + count(len(v.Cells)*repeats, "point")
	if gpus := v.Server.NumGPUs(engine.Install{}); gpus != nil {
		facts += ", " + count(*gpus, "GPU")
	}
	if v.Baseline {
		facts += ", the baseline"
	}
	p.sayf(bold, "%s (%s)", v.Label, facts)
	p.loads(v.Cells)
	if len(launch.Argv) == 0 {
		p.sayf(plain, "  Nothing to launch: the server is at %s", v.Server.URL(engine.Site{}))
		return nil
	}
	p.command("  ", launch.Shell())
	config, err := launch.ConfigYAML()
	if config != nil {
		p.file("  ", trial.ConfigFile, config)
	}
	return err
}

// loads writes a line for each workload, whose cells are next to each other.
func (p page) loads(cells []plan.Cell) {
	for len(cells) > 0 {
		workload, loads := cells[0].Workload.Label(), ""
		for separator := ""; len(cells) > 0 && cells[0].Workload.Label() == workload; cells, separator = cells[1:], ", " {
			loads += fmt.Sprintf("%s%d (%d)", separator, cells[0].Load.Concurrency, cells[0].Load.Requests)
		}
		p.sayf(plain, "  %s at concurrency (requests): %s", workload, loads)
	}
}
