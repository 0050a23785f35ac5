package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/base/version"
)

// process is a running Main and its log.
type process struct {
	*testing.T
	exited chan struct{}
	code   int
	mu     sync.Mutex
	output strings.Builder
	url    string
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func launch(t *testing.T, config string, args ...string) *process {
	file := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	args = append([]string{"toy", "--host", "127.0.0.1", "--port", "0", "--backend", "pytorch", "--extra_llm_api_options", file}, args...)
	p := &process{T: t, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		p.code = Main(t.Context(), args, p, p)
	}()
	t.Cleanup(func() { <-p.exited })
	return p
}

func (p *process) await(condition func() bool) {
	p.Helper()
	require.Eventually(p, condition, 30*time.Second, 2*time.Millisecond)
}

func start(t *testing.T, config string, args ...string) *process {
	p := launch(t, config, args...)
	address := regexp.MustCompile(`http://\S+`)
	p.await(func() bool { return address.MatchString(p.log()) })
	p.url = address.FindString(p.log())
	return p
}

func (p *process) send(ctx context.Context, path, body string) (*http.Response, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, p.url+path, strings.NewReader(body))
	require.NoError(p, err)
	return http.DefaultClient.Do(req)
}

func (p *process) call(path, body string, status int) string {
	p.Helper()
	resp, err := p.send(p.Context(), path, body)
	require.NoError(p, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	require.NoError(p, err)
	require.Equal(p, status, resp.StatusCode, string(text))
	require.Equal(p, "1", resp.Header.Get("X-Infersweep-Simulated"))
	return string(text)
}

func decode[T any](t *testing.T, text string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func events(t *testing.T, stream string) (all []response) {
	stream, done := strings.CutSuffix(stream, "\n\ndata: [DONE]\n\n")
	require.True(t, done)
	for event := range strings.SplitSeq(stream, "\n\n") {
		all = append(all, decode[response](t, strings.TrimPrefix(event, "data: ")))
	}
	return all
}

func completion(tokens int, extra string) string {
	return fmt.Sprintf(`{"model":"toy","prompt":[1,2,3],"ignore_eos":true,"max_tokens":%d%s}`, tokens, extra)
}

func TestBadLaunchesFailWithTheEnginesWording(t *testing.T) {
	for _, c := range []struct{ config, args, want string }{
		{"", "--moe_backend TRITON", "No such option: --moe_backend"},
		{"", "--max_batch_size many", "Invalid value for '--max_batch_size'"},
		{"", "--tp_size", "requires an argument"},
		{"", "--tp_size 4 --ep_size 3", "moe_tp_size * moe_ep_size must equal to"},
		{"tp_size: 2", "", "LLM got invalid argument: tp_size"},
		{"kv_cache_config.dtype: fp8", "", "LLM got invalid argument: kv_cache_config.dtype"},
		{"kv_cache_config: {fraction: 1}", "", "KvCacheConfig\nfraction\n  Extra inputs are not permitted"},
		{"moe_config: {backend: triton}", "", "validation error for MoeConfig"},
		{"max_batch_size: 1.5", "", "a valid integer"},
		{"cuda_graph_config: {max_batch_size: 8, batch_sizes: [1, 4]}", "", "validation error for CudaGraphConfig"},
		{"kv_cache_config: {free_gpu_memory_fraction: 0.99}", "", "could not be created: KV cache"},
	} {
		t.Run(c.want, func(t *testing.T) {
			p := launch(t, c.config, strings.Fields(c.args)...)
			p.await(func() bool { return strings.Contains(p.log(), c.want) })
			<-p.exited
			require.NotZero(t, p.code)
			first, _, _ := strings.Cut(p.log(), "\n")
			require.Contains(t, first, "infersweep simulator")
		})
	}
}

func TestStartUpLogAndEndpoints(t *testing.T) {
	p := start(t, "moe_config: {backend: TRTLLM}\nkv_cache_config: {max_tokens: 64}\ncuda_graph_config: null",
		"--set", "kv_cache_config.max_tokens=4096", "--served_model_name=mine")
	for _, line := range []string{"CLI takes precedence", "running CutlassFusedMoE instead.", "paged KV cache (4096).", "Application startup complete."} {
		require.Contains(t, p.log(), line)
	}
	require.Empty(t, p.call("/health", "", 200))
	require.Contains(t, p.call("/version", "", 200), version.Simulator)
	require.Contains(t, p.call("/v1/models", "", 200), `"id":"mine"`)
	p.call("/health_generate", "", 200)
	p.call("/nothing", "", 404)
}

func TestStreamIntervalGroupsTokens(t *testing.T) {
	t.Setenv("INFERSWEEP_SIM_SPEED", "inf")
	p := start(t, "stream_interval: 10")
	all := events(t, p.call("/v1/completions", completion(25, `,"stream":true,"stream_options":{}`), 200))
	require.Len(t, all, 5)
	for i, want := range []int{1, 9, 10, 5} {
		require.Len(t, strings.Fields(*all[i].Choices[0].Text), want)
	}
	require.Equal(t, "length", *all[3].Choices[0].FinishReason)
	require.Empty(t, all[4].Choices)
	require.Equal(t, &usage{3, 25, 28, &promptDetails{}}, all[4].Usage)
}

func TestChatStreamsTheSameAnswerAndEndsOnItsOwn(t *testing.T) {
	t.Setenv("INFERSWEEP_SIM_SPEED", "inf")
	p := start(t, "")
	const body = `{"model":"toy","messages":[{"role":"user","content":"two words"}],"stream":%t}`
	whole := decode[response](t, p.call("/v1/chat/completions", fmt.Sprintf(body, false), 200))
	require.Equal(t, "stop", *whole.Choices[0].FinishReason)
	require.Equal(t, 2, whole.Usage.PromptTokens)
	var streamed strings.Builder
	for _, event := range events(t, p.call("/v1/chat/completions", fmt.Sprintf(body, true), 200)) {
		require.Nil(t, event.Usage)
		streamed.WriteString(event.Choices[0].Delta.Content)
	}
	require.Equal(t, whole.Choices[0].Message.Content, streamed.String())
	require.Len(t, strings.Fields(streamed.String()), whole.Usage.CompletionTokens)
}

func TestRequestLimits(t *testing.T) {
	p := start(t, "max_num_tokens: 4\nmax_seq_len: 10")
	for body, want := range map[string]string{
		completion(1, `,"cache_prompt":false`):   "extra_forbidden",
		completion(1, `,"stream_options":{}`):    "stream_options",
		completion(0, ""):                        "BadRequestError",
		`{"model":"toy","prompt":[1,2,3,4,5]}`:   "should not exceed max_num_tokens (4)",
		`{"model":"toy","prompt":["one","two"]}`: "one string",
	} {
		require.Contains(t, p.call("/v1/completions", body, 400), want)
	}
	require.Equal(t, 7, decode[response](t, p.call("/v1/completions", completion(100, ""), 200)).Usage.CompletionTokens)
	require.Contains(t, p.log(), "is greater than deduced")
}

func TestMetricsDrainAndNoStepEndsEarly(t *testing.T) {
	p := start(t, "enable_iter_perf_stats: true")
	began := time.Now()
	p.call("/v1/completions", completion(30, ""), 200)
	elapsed := time.Since(began)
	steps := decode[[]iterationStats](t, p.call("/metrics", "", 200))
	require.Len(t, steps, 30)
	require.Equal(t, batchingStats{NumScheduledRequests: 1, NumContextRequests: 1, NumCtxTokens: 3}, steps[0].Batching)
	var modelled float64
	for _, step := range steps {
		modelled += step.HostStepTimeMS
	}
	require.GreaterOrEqual(t, elapsed.Seconds()*1000, modelled)
	require.InDelta(t, steps[1].HostStepTimeMS+steps[2].HostStepTimeMS, steps[2].IterLatencyMS, 1e-6)
	began = time.Now()
	require.JSONEq(t, "[]", p.call("/metrics", "", 200))
	require.GreaterOrEqual(t, time.Since(began), statsPatience)
}

func TestDisconnectFreesTheSlot(t *testing.T) {
	p := start(t, "max_batch_size: 1\nenable_iter_perf_stats: true")
	resp, err := p.send(t.Context(), "/v1/completions", completion(10000, `,"stream":true`))
	require.NoError(t, err)
	_, err = resp.Body.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	p.call("/v1/completions", completion(2, ""), 200)
	steps := decode[[]iterationStats](t, p.call("/metrics", "", 200))
	require.Less(t, steps[len(steps)-1].Iter, 10000)
}

func TestCrash(t *testing.T) {
	t.Setenv("INFERSWEEP_SIM_FAULT", "crash_after_requests=1")
	p := start(t, "")
	p.call("/v1/completions", completion(2, ""), 200)
	_, err := p.send(t.Context(), "/v1/completions", completion(2, "")) //nolint:bodyclose // no response arrives
	require.Error(t, err)
	<-p.exited
	require.Equal(t, 1, p.code)
	require.Contains(t, p.log(), "MPI worker exited unexpectedly")
}

func TestStallStaysHealthy(t *testing.T) {
	t.Setenv("INFERSWEEP_SIM_FAULT", "stall_after_requests=1")
	p := start(t, "")
	p.call("/v1/completions", completion(2, ""), 200)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := p.send(ctx, "/v1/completions", completion(2, "")) //nolint:bodyclose // no response arrives
	require.ErrorIs(t, err, context.DeadlineExceeded)
	p.call("/health", "", 200)
}

func TestNotReadyWhileLoadingOrHung(t *testing.T) {
	for name, value := range map[string]string{"INFERSWEEP_SIM_FAULT": "hang_on_launch", "INFERSWEEP_SIM_LOAD_TIME": "1h"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			p := launch(t, "")
			p.await(func() bool { return strings.Contains(p.log(), "paged KV cache") })
			require.Never(t, func() bool { return strings.Contains(p.log(), "startup complete") }, 100*time.Millisecond, 10*time.Millisecond)
		})
	}
}

func TestBadControlsAreNamed(t *testing.T) {
	for name, value := range map[string]string{"GPU": "A10", "SPEED": "0", "LOAD_TIME": "5", "FAULT": "crash_after_requests"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("INFERSWEEP_SIM_"+name, value)
			p := launch(t, "")
			p.await(func() bool { return strings.Contains(p.log(), "INFERSWEEP_SIM_"+name) })
			<-p.exited
			require.Equal(t, 2, p.code)
		})
	}
}

func TestToolsArePartOfThePrompt(t *testing.T) {
	r, err := parseRequest([]byte(`{"model": "m", "messages": [{"content": "two words"}], "tools": [{"name":"look","description":"Looks far outside"}]}`), true, false)
	require.NoError(t, err)
	require.Equal(t, 8, r.prompt.tokens)
}
