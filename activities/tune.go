package activities

import (
	"context"

	"github.com/infersweep/infersweep/internal/agenda"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/task"
	"github.com/infersweep/infersweep/internal/tuning"
)

// withTuner asks a search something, as the stored rows leave it.
func (r runs) withTuner(ctx context.Context, run task.Run, surveys []agenda.Survey, ask func(*tuning.Tuner) error) error {
	return beating(ctx, func(context.Context) error {
		job, err := r.Job(run.ID)
		if err != nil {
			return err
		}
		review, err := job.Review(r.Store, run.Need, surveys)
		if err != nil {
			return err
		}
		tuner, err := tuning.New(review)
		if err != nil {
			return err
		}
		return ask(tuner)
	})
}

func (r runs) nextTrial(ctx context.Context, in task.Question) (ticket *agenda.Ticket, err error) {
	err = r.withTuner(ctx, in.Run, in.Surveys, func(t *tuning.Tuner) error {
		ticket = t.Next(in.Busy)
		return nil
	})
	return ticket, err
}

func (r runs) nextCells(ctx context.Context, in agenda.Ticket) (cells []int, err error) {
	run := task.Run{ID: in.RunID, Need: fleet.Need{Store: in.Need.Store, Run: in.Need.Run}}
	err = r.withTuner(ctx, run, in.Surveys, func(t *tuning.Tuner) error {
		cells = t.Continue(in.Variant)
		return nil
	})
	return cells, err
}

func (r runs) conclude(ctx context.Context, in task.Question) error {
	return r.withTuner(ctx, in.Run, in.Surveys, func(t *tuning.Tuner) error { return t.Conclude(r.Store) })
}
