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
	resp, err := r.post(ctx, result, payload)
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

// post sends a request again only if a kept connection turns out to be closed,
// which is no failure of the request. Its clock keeps running, and no connection
// is reused from then on, so a server that drops requests cannot hide behind this.
func (r *run) post(ctx context.Context, result *Result, payload *body) (*http.Response, error) {
	resp, reused, err := r.client.post(ctx, payload)
	if err != nil && reused && ctx.Err() == nil {
		r.client.noReuse.Store(true)
		result.Resent = true
		resp, _, err = r.client.post(ctx, encodeBody(bodyOpening(r.Model), r.Source(result.Index)))
	}
	return resp, err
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
