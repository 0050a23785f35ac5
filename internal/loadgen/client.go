package loadgen

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	connectTimeout = 30 * time.Second
	// idleTimeout is below the 5 s after which uvicorn closes an idle connection,
	// which would fail a request sent on it at that moment.
	idleTimeout    = 2 * time.Second
	maxModelsBytes = 8 << 20
)

// Client talks to one server. It follows no redirect, which would add to a latency.
type Client struct {
	base      string // ends in /v1
	apiKey    string
	transport *http.Transport
	// oneShot makes a connection per request. It takes over once the server is
	// known to close connections that it offered to keep.
	oneShot *http.Transport
	noReuse atomic.Bool
}

// NewClient takes the server's base URL, with or without /v1.
func NewClient(baseURL, apiKey string) (*Client, error) {
	u, err := url.Parse(baseURL)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("the server's URL must look like http://HOST:PORT")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the server's URL cannot hold a password, a query or a fragment")
	}
	// HTTP/2 would share one connection, with a hidden limit on its streams.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	transport := &http.Transport{
		Protocols:              &protocols,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    1 << 20,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
		WriteBufferSize:        1 << 10,
		ReadBufferSize:         2 << 10,
	}
	if !isLocal(u.Hostname()) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	base := strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/v1") + "/v1"
	oneShot := transport.Clone()
	oneShot.DisableKeepAlives = true
	return &Client{base: base, apiKey: apiKey, transport: transport, oneShot: oneShot}, nil
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return ip.IsLoopback() || ip.IsUnspecified() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

// Close drops the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Model is one entry of /v1/models.
type Model struct {
	ID   string `json:"id"`
	Meta struct {
		Vocabulary int `json:"n_vocab"` // only llama.cpp gives it
	} `json:"meta"`
}

// Models lists what the server serves.
func (c *Client) Models(ctx context.Context) ([]Model, error) {
	req, err := c.request(ctx, http.MethodGet, "/models")
	if err != nil {
		return nil, err
	}
	resp, err := c.oneShot.RoundTrip(req)
	if err != nil {
		return nil, errors.New(c.describe(err))
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(c.describe(rejection(resp)))
	}
	var list struct {
		Data []Model `json:"data"`
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxModelsBytes)).Decode(&list); err != nil {
		return nil, fmt.Errorf("not a list of models: %s", c.describe(err))
	}
	return list.Data, nil
}

// post starts a completion, and reports whether it went over a connection that had been used before.
func (c *Client) post(ctx context.Context, payload *body) (resp *http.Response, reused bool, err error) {
	trace := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) { reused = conn.Reused }}
	req, err := c.request(httptrace.WithClientTrace(ctx, trace), http.MethodPost, "/completions")
	if err != nil {
		return nil, false, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Body, req.ContentLength = payload, int64(len(payload.unread))
	transport := c.transport
	if c.noReuse.Load() {
		transport = c.oneShot
	}
	resp, err = transport.RoundTrip(req)
	// llama.cpp says Keep-Alive, then closes the connection after every stream.
	if err == nil && resp.Header.Get("Server") == "llama.cpp" {
		c.noReuse.Store(true)
	}
	return resp, reused, err
}

func (c *Client) request(ctx context.Context, method, path string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err == nil && c.apiKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.apiKey)
	}
	return req, err
}
