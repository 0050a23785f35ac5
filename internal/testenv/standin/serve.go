package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/sim"
)

// startSimulator returns the address of a simulator that is ready, or exits as the simulator did.
func startSimulator(ctx context.Context, log io.Writer, args ...string) string {
	dir := must(os.MkdirTemp("", "standin"))
	defer func() { _ = os.RemoveAll(dir) }()
	report := filepath.Join(dir, "address")
	go func() {
		code := sim.Main(ctx, append(args, "--host", "127.0.0.1", "--port", "0", "--report_addr", report), log, log)
		_ = os.RemoveAll(dir)
		os.Exit(code)
	}()
	for ; ; time.Sleep(5 * time.Millisecond) {
		written, _ := os.ReadFile(report)
		if address, whole := strings.CutSuffix(string(written), "\n"); whole {
			response, err := http.Get("http://" + address + "/health")
			check(err)
			check(response.Body.Close())
			return address
		}
	}
}

// serve answers the routes given, and leaves the rest to the simulator.
func serve(given flags, simulator string, routes map[string]string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: simulator})
	if answer, set := os.LookupEnv("STANDIN_ANSWER"); set {
		routes["/v1/completions"] = string(must(json.Marshal(map[string]any{"choices": []any{map[string]string{"text": answer}}})))
	}
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch reply, ours := routes[r.URL.Path]; {
		case !ours || bytes.Contains(body, []byte(`"stream":true`)):
			proxy.ServeHTTP(w, r)
		case reply == "":
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, reply)
		}
	})}
	if host := given.text("--host", ""); host != "127.0.0.1" {
		die(1, "ValueError: a stand-in listens on loopback only, not on %q", host)
	}
	check(server.Serve(must(net.Listen("tcp", "127.0.0.1:"+given.text("--port", "")))))
}

const version = `{"version":"standin"}`

func trtllmServe(ctx context.Context, args []string) {
	// The simulator is the judge of flags and keys.
	given := flags{}
	for i := 1; i < len(args); i++ {
		given[args[i-1]] = args[i : i+1]
	}
	serve(given, startSimulator(ctx, os.Stderr, args...), map[string]string{"/version": version})
}

// needGPUs fails as CUDA would if the lease were smaller than the parallel layout.
func needGPUs(count float64) {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set && float64(len(strings.Split(visible, ","))) < count {
		die(1, "RuntimeError: CUDA error: invalid device ordinal")
	}
}

// vllmGrammar is part of engine/arg_utils.py and the server's cli_args.py in vLLM 0.35.
var vllmGrammar = grammar{
	valued: `--host --port --dtype --served-model-name --max-num-seqs --max-num-batched-tokens --gpu-memory-utilization --moe-backend
		--tensor-parallel-size --pipeline-parallel-size --data-parallel-size --max-model-len --kv-cache-dtype --stream-interval`,
	switches: `--enable-chunked-prefill --no-enable-chunked-prefill --enable-expert-parallel --no-enable-expert-parallel
		--enable-prefix-caching --no-enable-prefix-caching --enforce-eager --no-enforce-eager
		--enable-prompt-tokens-details --no-enable-prompt-tokens-details`,
	refusal: "usage: vllm [-h] [-v] {chat,complete,serve,bench} ...\nvllm: error: unrecognized arguments: %s",
}

// weightsShare is how much of a GPU the weights take in the vLLM and SGLang parts.
const weightsShare = 0.5

func vllm(ctx context.Context, args []string) {
	args = expect(args, "serve")
	given := vllmGrammar.parseAll(args[1:])
	needGPUs(given.number("--tensor-parallel-size", 1) * given.number("--pipeline-parallel-size", 1) * given.number("--data-parallel-size", 1))
	if given.number("--gpu-memory-utilization", 0.9) <= weightsShare {
		die(1, "(EngineCore pid=7) ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization`.\n"+
			"(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}")
	}
	fmt.Println("(EngineCore pid=7) INFO [kv_cache_utils.py:1218] GPU KV cache size: 1,234,560 tokens, Maximum concurrency for 8,192 tokens per request: 150.70x")
	serve(given, startSimulator(ctx, io.Discard, args[0], "--max_batch_size", given.text("--max-num-seqs", "256")), map[string]string{
		"/version": version,
		"/metrics": "# TYPE vllm:num_preemptions_total counter\nvllm:num_preemptions_total{engine=\"0\"} 0.0\n",
	})
}

// sglangGrammar is part of SGLang's documented server arguments.
var sglangGrammar = grammar{
	valued: `--model-path --host --port --context-length --kv-cache-dtype --mem-fraction-static --max-running-requests --max-total-tokens
		--chunked-prefill-size --max-prefill-tokens --tp-size --pp-size --dp-size --ep-size --moe-runner-backend --stream-interval`,
	switches: "--enable-dp-attention --enable-metrics --enable-metrics-for-all-schedulers --enable-cache-report --disable-radix-cache",
	refusal:  "usage: launch_server.py [-h] --model-path MODEL_PATH\nlaunch_server.py: error: unrecognized arguments: %s",
}

func sglang(ctx context.Context, args []string) {
	if len(args) == 2 && args[0] == "-c" {
		return // a question about packages, which a stand-in cannot answer
	}
	given := sglangGrammar.parseAll(expect(args, "-m", "sglang.launch_server"))
	replicas := given.number("--dp-size", 1)
	if given["--enable-dp-attention"] != nil {
		replicas = 1
	}
	needGPUs(given.number("--tp-size", 1) * given.number("--pp-size", 1) * replicas)
	if given.text("--kv-cache-dtype", "") == "fp8" {
		die(2, "launch_server.py: error: argument --kv-cache-dtype: invalid choice: 'fp8'")
	}
	if given.number("--mem-fraction-static", 0.85) <= weightsShare {
		die(1, "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.\nReceived sigquit from a child process.")
	}
	fmt.Println("[TP0] max_total_num_tokens=654321, chunked_prefill_size=8192, max_prefill_tokens=16384, max_running_requests=4096, context_len=8192")
	routes := map[string]string{"/version": "", "/server_info": version, "/metrics": ""}
	if given["--enable-metrics"] != nil {
		routes["/metrics"] = "# TYPE sglang:num_retracted_requests_total counter\nsglang:num_retracted_requests_total{tp_rank=\"0\"} 0.0\n"
	}
	serve(given, startSimulator(ctx, io.Discard, given.text("--model-path", ""), "--max_batch_size", given.text("--max-running-requests", "256")), routes)
}
