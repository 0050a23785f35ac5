package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/app"
	"github.com/infersweep/infersweep/internal/base/atomicfile"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/present/svg"
	"github.com/infersweep/infersweep/internal/present/terminal"
	"github.com/infersweep/infersweep/internal/results"
)

type paretoFlags struct {
	x, y, output                      string
	slo, where, columns, groupBy, mix []string
	price                             float64
}

func (a *cli) paretoCommand() *cobra.Command {
	var flags paretoFlags
	cmd := &cobra.Command{
		Use:   "pareto [EXPERIMENT|RUN]",
		Short: "Show the cells that no other beats on two or more measurements",
		Long: "Show the cells that no other beats on two or more measurements, in all experiments or one.\n\n" +
			"A cell has the medians of its ok repeats. Each workload, model, GPU type, harness and source has\n" +
			"its own front, of each engine's latest build.\n--slo and --where filter cells first, and a missing value passes no limit.",
		Example: "  infersweep pareto gpt-oss-h100 --slo ttft_p99_ms=2000,tpot_p99_ms=50\n" +
			"  infersweep pareto --x ttft_p99_ms --where 'concurrency >= 16 && knob.moe_backend == \"TRITON\"'",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			question, err := flags.question()
			if err != nil {
				return app.BadInput(err)
			}
			return a.showFronts(args, question, flags.output)
		},
	}
	cmd.Flags().StringVar(&flags.x, "x", "", "the `COLUMN` across (default user_e2e_tps)")
	cmd.Flags().StringVar(&flags.y, "y", "", "the `COLUMN` upwards (default output_tps_per_gpu)")
	cmd.Flags().StringSliceVar(&flags.slo, "slo", nil, limitUsage)
	cmd.Flags().StringArrayVar(&flags.where, "where", nil, "keep cells where `EXPR`, over columns and knob.NAME, holds (repeatable)")
	cmd.Flags().StringSliceVar(&flags.columns, "columns", nil, "two or more `COLUMN`s, in place of --y and --x")
	cmd.Flags().StringSliceVar(&flags.groupBy, "group-by", nil, "find a front for each value of a `COLUMN` or knob.NAME")
	cmd.Flags().StringSliceVar(&flags.mix, "mix", nil, "let one front span each `KIND`: workload, gpu, harness, source, model or engine_version")
	cmd.Flags().Float64Var(&flags.price, "gpu-price", 0, "the `PRICE` of a GPU-hour, which adds the column cost_per_mtok")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "also draw the fronts into an SVG `FILE`")
	cmd.MarkFlagsMutuallyExclusive("columns", "x")
	cmd.MarkFlagsMutuallyExclusive("columns", "y")
	return cmd
}

func (a *cli) showFronts(args []string, question summary.Question, svgPath string) error {
	st, scope, err := a.FindScope(args)
	if err != nil {
		return err
	}
	fronts, err := summary.Fronts(st, scope, question)
	if _, mistake := errors.AsType[pareto.WhereError](err); mistake {
		return app.BadInput(fmt.Errorf("--where: %w", err))
	} else if errors.Is(err, results.ErrNoSuchPart) {
		return app.BadInput(fmt.Errorf("--slo: %w", err))
	} else if err != nil {
		return err
	}
	if len(fronts) == 0 && (len(question.Where) > 0 || len(question.SLO) > 0) {
		a.Notef("No cell with an ok row passes the filters.")
	} else if len(fronts) == 0 {
		return errors.Join(a.print([]any{}, func(io.Writer) {}), errors.New("no point is ok, so there is no front"))
	}
	if a.json && slices.ContainsFunc(fronts, func(f summary.Front) bool { return f.Total }) {
		a.Notef("Where the GPU count is unknown, the front uses output_tps, not output_tps_per_gpu.")
	}
	for _, f := range fronts {
		if caveats := f.Caveats(); a.json && caveats != nil {
			a.Notef("%s", textfile.OneLine(strings.Join(caveats, " ")))
		}
	}
	if svgPath != "" && len(fronts) > 0 {
		var image bytes.Buffer
		if err := errors.Join(svg.Write(&image, fronts), atomicfile.Write(svgPath, image.Bytes())); err != nil {
			return err
		}
		a.Notef("Wrote %s.", svgPath)
	}
	return a.print(pareto.Rows(summary.Optimal(fronts)), func(w io.Writer) { terminal.Fronts(w, fronts, question.SLO) })
}

func (f paretoFlags) question() (q summary.Question, err error) {
	var problems [7]error
	q.X, problems[0] = axisColumn("--x", f.x)
	q.Y, problems[1] = axisColumn("--y", f.y)
	q.SLO, problems[2] = parseLimits(f.slo)
	q.Where, problems[3] = parseConditions(f.where)
	q.Grouping, problems[4] = f.grouping()
	if q.More, problems[5] = axisColumns("--columns", f.columns); len(q.More) >= 2 {
		q.Y, q.X, q.More = q.More[0], q.More[1], q.More[2:]
	}
	switch q.GPUPrice = f.price; {
	case len(f.columns) == 1 || (q.X != nil && q.X == q.Y):
		problems[6] = errors.New("a front needs two different columns")
	case !(f.price >= 0) || math.IsInf(f.price, 0):
		problems[6] = errors.New("--gpu-price must be a number above 0")
	case f.price == 0 && slices.Contains(append(q.More, q.X, q.Y), results.CostPerMTok):
		problems[6] = errors.New("cost_per_mtok needs --gpu-price")
	case f.output != "" && !strings.EqualFold(filepath.Ext(f.output), ".svg"):
		problems[6] = errors.New("-o writes SVG, so name the file .svg; `export` writes tables")
	}
	return q, errors.Join(problems[:]...)
}

func (f paretoFlags) grouping() (g pareto.Grouping, err error) {
	for _, name := range f.mix {
		column, err := findColumn("--mix", name, func(c *results.Column) bool { return slices.Contains(pareto.Mixable, c) }, "does not keep fronts apart")
		if err != nil {
			return g, err
		}
		g.Mix = append(g.Mix, column)
	}
	for _, name := range f.groupBy {
		if !strings.HasPrefix(name, "knob.") {
			if _, err := findColumn("--group-by", name, func(c *results.Column) bool { return c.Stored && !c.Measured }, "is a measurement"); err != nil {
				return g, err
			}
		}
	}
	g.By = f.groupBy
	return g, nil
}
