package loadgen

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// drainGrace is how long a response may stay open after [DONE]. Reading to its
	// end lets the connection be used again.
	drainGrace = 250 * time.Millisecond
	// rejectionGrace is how long the body of an error response may take.
	rejectionGrace = 5 * time.Second
)

// send makes one request and fills in its result.
func (r *run) send(ctx context.Context, result *Result, payload *body) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit := r.RequestTimeout; limit > 0 {
		defer time.AfterFunc(limit, func() { cancel(fmt.Errorf("the request took over %v", limit)) }).Stop()
	}
	result.Sent = r.clock()
	resp, err := r.post(ctx, payload)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		err = r.receive(resp, result, cancel)
	}
	result.Ended = r.clock()
	if err == nil {
		defer time.AfterFunc(drainGrace, func() { cancel(nil) }).Stop()
		_, _ = io.Copy(io.Discard, resp.Body) // the request has already succeeded
		return
	}
	if ctx.Err() != nil && (resp == nil || resp.StatusCode == http.StatusOK) {
		err = context.Cause(ctx)
	}
	result.Error, result.unreachable = r.client.describe(err), isDialError(err)
}

func (r *run) post(ctx context.Context, payload *body) (*http.Response, error) {
	req, err := r.client.request(ctx, http.MethodPost, "/completions")
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Body, req.ContentLength = payload, int64(len(payload.unread))
	return r.client.transport.RoundTrip(req)
}

func (r *run) receive(resp *http.Response, result *Result, cancel context.CancelCauseFunc) error {
	result.HTTPStatus = resp.StatusCode
	result.Simulated = resp.Header.Get(SimulatedHeader) == "1"
	if resp.StatusCode != http.StatusOK {
		defer time.AfterFunc(rejectionGrace, func() { cancel(nil) }).Stop()
		return rejection(resp)
	}
	return newStream(result, resp.Body, r.clock, &r.alive).read()
}
