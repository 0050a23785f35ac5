package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/task"
)

// Submit starts a run's workflow, unless it is open already.
func (c *Connection) Submit(ctx context.Context, workflow string, run task.Run) error {
	options := client.StartWorkflowOptions{ID: task.WorkflowID(run.ID), TaskQueue: task.RunQueue(run.Need)}
	_, err := c.client.ExecuteWorkflow(ctx, options, workflow, run)
	return err
}

// Failed is the error of a run that stopped early.
type Failed struct{ cause string }

func (f Failed) Error() string { return f.cause }

// Wait returns when a run's workflow has ended; unless it Failed, the store says
// how. It outlasts outages of an external server, and fails with ErrNoServer
// when another process's embedded one has died.
func (c *Connection) Wait(ctx context.Context, runID string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go every(ctx, 500*time.Millisecond, func() {
		if c.Orphaned() {
			cancel(ErrNoServer)
		}
	})
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		err := c.client.GetWorkflow(ctx, task.WorkflowID(runID), "").Get(ctx, nil)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			return Failed{failure.Message()}
		}
		if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); ended || err == nil {
			return nil
		}
		if notFound(err) {
			return err
		}
	}
	return context.Cause(ctx)
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			do()
		}
	}
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// Cancel asks a run to stop its servers and end.
func (c *Connection) Cancel(ctx context.Context, runID string) error {
	if err := c.client.CancelWorkflow(ctx, task.WorkflowID(runID), ""); !notFound(err) {
		return err
	}
	return nil
}

// Terminate ends the workflows of a run that has no worker left to cancel them.
func (c *Connection) Terminate(ctx context.Context, runID string) error {
	found, err := c.client.DescribeWorkflowExecution(ctx, task.WorkflowID(runID), "")
	ids := []string{task.WorkflowID(runID)}
	for _, child := range found.GetPendingChildren() {
		ids = append(ids, child.GetWorkflowId())
	}
	for _, id := range ids {
		if err != nil && !notFound(err) {
			return err
		}
		err = c.client.TerminateWorkflow(ctx, id, "", "ended by infersweep")
	}
	if notFound(err) {
		return nil
	}
	return err
}

// Pool returns the workers, the queue and the leases. It is empty when no worker is there to answer.
func (c *Connection) Pool(ctx context.Context) (fleet.Pool, error) {
	var pool fleet.Pool
	if found, err := c.describePool(ctx); found.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return pool, err
	}
	brief, cancel := context.WithTimeout(ctx, fleet.AnnounceEvery+time.Second)
	defer cancel()
	answer, unanswered := c.client.QueryWorkflow(brief, task.PoolID, "", task.QueryPool)
	if unanswered == nil {
		return pool, answer.Get(&pool)
	}
	// The pool has had a tick meanwhile. If nobody has taken that up, its workers were killed.
	found, err := c.describePool(ctx)
	if err != nil || found.GetPendingWorkflowTask().GetState() == enums.PENDING_WORKFLOW_TASK_STATE_SCHEDULED ||
		found.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return pool, err
	}
	if answer, err = c.client.QueryWorkflow(ctx, task.PoolID, "", task.QueryPool); err != nil {
		return pool, fmt.Errorf("the cluster's workers do not answer: %w", err)
	}
	return pool, answer.Get(&pool)
}

func (c *Connection) describePool(ctx context.Context) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	found, err := c.client.DescribeWorkflowExecution(ctx, task.PoolID, "")
	if notFound(err) {
		return nil, nil
	}
	return found, err
}
