package results

// Version is the format version of everything in a data directory.
const Version = 1

// Values of the status column.
const (
	StatusOK           = "ok"
	StatusInvalid      = "invalid"
	StatusOOM          = "oom"
	StatusLaunchFailed = "launch_failed"
	StatusCrashed      = "crashed"
	StatusTimeout      = "timeout"
	StatusSkipped      = "skipped"
)

// Values of the source column.
const (
	SourceMeasured  = "measured"
	SourceSimulated = "simulated"
	SourceImported  = "imported"
)

// OwnHarness is the harness column of rows that our load generator measured.
const OwnHarness = "infersweep"

// What the row is.
var (
	SchemaVersion  = label("schema_version", Int, "Format version of the row")
	Experiment     = label("experiment", Text, "The spec's name")
	RunID          = label("run_id", Text, "The run that measured the point")
	VariantID      = label("variant_id", Text, "Hash of the server configuration")
	CellID         = label("cell_id", Text, "Hash of variant, workload and load; shared by repeats")
	PointID        = label("point_id", Text, "Hash of the cell and the repeat")
	TrialID        = label("trial_id", Text, "The launch that served the point; names its log")
	Repeat         = label("repeat", Int, "Which repeat, from 0")
	Harness        = label("harness", Text, "The tool that measured the point")
	HarnessVersion = label("harness_version", Text, "That tool's version")
	StartedAt      = label("started_at", Time, "When the measurement began, in UTC")
	Source         = label("source", Text, "measured, simulated or imported")
	Status         = label("status", Text, "ok, invalid, oom, launch_failed, crashed, timeout or skipped")
	Error          = label("error", Text, "Why the status is not ok")
	LogTail        = label("log_tail", Text, "The end of the server's log, when the status is not ok")
	Warnings       = label("warnings", Text, "Doubts that leave the row usable, separated by semicolons")
)

// The server.
var (
	Engine            = label("engine", Text, "The engine's name in the spec")
	EngineVersion     = label("engine_version", Text, "The version that the engine reported")
	EngineFingerprint = label("engine_fingerprint", Text, "Identifies the engine's build and local model files; reuse needs a match")
	Model             = label("model", Text, "The model as the spec names it")
	GPU               = label("gpu", Text, "GPU type")
	NumGPUs           = label("num_gpus", Int, "GPUs that the server used; 0 on the CPU, null if unknown")
	Host              = label("host", Text, "The host that ran the point")
	Hardware          = label("hardware", Text, "That host's CPU, memory, system and GPU driver, as JSON")
	MaxBatchSize      = label("max_batch_size", Int, "Most requests in one step, per attention rank")
	MaxNumTokens      = label("max_num_tokens", Int, "Most tokens in one step, per attention rank")
	KVFraction        = label("kv_fraction", Float, "The engine's memory fraction")
	MoEBackend        = label("moe_backend", Text, "MoE kernel")
	TP                = label("tp", Int, "Tensor parallel size")
	PP                = label("pp", Int, "Pipeline parallel size")
	DP                = label("dp", Int, "Data parallel size")
	EP                = label("ep", Int, "Expert parallel size")
	AttentionDP       = label("attention_dp", Bool, "Whether attention is data parallel")
	MaxSeqLen         = label("max_seq_len", Int, "Longest prompt plus output")
	KVDtype           = label("kv_dtype", Text, "KV cache type")
	ChunkedPrefill    = label("chunked_prefill", Bool, "Whether a prompt may be split over steps")
	Knobs             = label("knobs", Text, "Every server setting, as JSON")
	Command           = label("command", Text, "The command that serves this variant")
	LaunchS           = metric("launch_s", Float, Lower, "Seconds from starting the server until it was ready")
)

// The load.
var (
	Workload    = label("workload", Text, "A label for the workload; different workloads have different labels")
	ISL         = label("isl", Int, "Prompt tokens per request; the rounded mean where they vary")
	OSL         = label("osl", Int, "Output tokens asked for per request; the rounded mean where they vary")
	Concurrency = label("concurrency", Int, "Most requests allowed in flight")
	RequestRate = label("request_rate", Float, "Planned arrivals per second; infinite for all at once, null in a closed loop")
	Arrivals    = label("arrivals", Text, "How arrivals are spaced, unless they are Poisson: constant, burstiness N, trace, or trace xN")
)

// Measurements over the whole point.
var (
	RequestsOK      = metric("requests_ok", Int, Higher, "Requests that ended properly")
	RequestsFailed  = metric("requests_failed", Int, Lower, "All other requests")
	DurationS       = metric("duration_s", Float, Lower, "Seconds from the first send to the last end; for users in conversations, at least their duration")
	InputTokens     = metric("input_tokens", Int, Neither, "Prompt tokens of successful requests")
	OutputTokens    = metric("output_tokens", Int, Neither, "Output tokens of successful requests")
	RequestRPS      = metric("request_rps", Float, Higher, "requests_ok / duration_s")
	OutputTPS       = metric("output_tps", Float, Higher, "output_tokens / duration_s")
	TotalTPS        = metric("total_tps", Float, Higher, "(input_tokens + output_tokens) / duration_s")
	OutputTPSPerGPU = metric("output_tps_per_gpu", Float, Higher, "output_tps / num_gpus; a CPU server counts as one")
	UserTPS         = metric("user_tps", Float, Higher, "1000 / tpot_mean_ms")
	UserE2ETPS      = metric("user_e2e_tps", Float, Higher, "Mean output tokens / mean end-to-end seconds, so queueing counts")
	GoodputRPS      = metric("goodput_rps", Float, Higher, "Requests per second that met every latency limit of the SLO")
	GoodputSLO      = label("goodput_slo", Text, "The limits that goodput was counted under")
	TTFT            = latency("ttft", "time from the send to the first token")
	TPOT            = latency("tpot", "(last token - first token) / (output tokens - 1) of a request")
	ITL             = latency("itl", "gap between chunks, pooled over requests")
	E2E             = latency("e2e", "time from the send to the last token")
)

// Sustained is null in a closed loop, and where a point is too short to tell.
var Sustained = label("sustained", Bool, "Whether the server kept up with the arrivals; a point whose queue kept growing meets no SLO")

const steadyPrefix = "steady_"

// The same without the opening burst and the drain.
var (
	SteadyStartS          = metric("steady_start_s", Float, Neither, "Seconds from started_at until the opening requests had all ended")
	SteadyDurationS       = metric("steady_duration_s", Float, Neither, "Seconds from then to the last send: the steady window")
	SteadyRequests        = metric("steady_requests", Int, Neither, "Successful requests that ended in the steady window")
	SteadyRequestRPS      = metric("steady_request_rps", Float, Higher, "steady_requests / steady_duration_s")
	SteadyOutputTPS       = metric("steady_output_tps", Float, Higher, "Output tokens per second in the steady window")
	SteadyTotalTPS        = metric("steady_total_tps", Float, Higher, "Prompt and output tokens per second in the steady window")
	SteadyOutputTPSPerGPU = metric("steady_output_tps_per_gpu", Float, Higher, "steady_output_tps / num_gpus")
	SteadyUserTPS         = metric("steady_user_tps", Float, Higher, "1000 / steady_tpot_mean_ms")
	SteadyUserE2ETPS      = metric("steady_user_e2e_tps", Float, Higher, "user_e2e_tps of the steady requests")
	SteadyGoodputRPS      = metric("steady_goodput_rps", Float, Higher, "Steady requests per second that met goodput_slo")
	SteadyTTFT            = latency(steadyPrefix+"ttft", "TTFT of the steady requests")
	SteadyTPOT            = latency(steadyPrefix+"tpot", "TPOT of the steady requests")
	SteadyITL             = latency(steadyPrefix+"itl", "gap between chunks of the steady requests")
	SteadyE2E             = latency(steadyPrefix+"e2e", "end-to-end time of the steady requests")
)

// How the load was really delivered.
var (
	PeakConcurrency = metric("peak_concurrency", Int, Neither, "Most requests in flight at one moment")
	SendLagMean     = metric("send_lag_mean_ms", Float, Lower, "Mean time from a planned send to the real one, waiting under a cap included")
	SendLagP99      = metric("send_lag_p99_ms", Float, Lower, "99th percentile of that time")
	ClientLagP90    = metric("client_lag_p90_ms", Float, Lower, "90th percentile of the send lag that the cap does not explain")
	ClientDelay     = metric("client_delay_ms", Float, Lower, "How late the load generator's timers ran, averaged over time")
	ClientCPU       = metric("client_cpu", Float, Lower, "Share of its cores that the load generator's process used, from 0 to 1")
	PrefixHitRate   = metric("prefix_hit_rate", Float, Neither, "Cached prompt tokens / prompt tokens, by the usage in the responses")
)

// Filled in when repeats are combined into a cell.
var (
	NRepeats    = derived("n_repeats", Int, Neither, "The cell's ok rows")
	OnFront     = derived("on_front", Bool, Neither, "Whether the row is an ok repeat of a cell on its default front")
	Knee        = derived("knee", Bool, Neither, "Whether the cell is its front's knee")
	CostPerMTok = declare(Column{Name: "cost_per_mtok", Kind: Float, Better: Lower, Measured: true, Doc: "Price of a million output tokens"})
	NFailed     = derived("n_failed", Int, Neither, "The cell's other rows")
)

// The states of a run.
const (
	RunOpen      = "open"
	RunDone      = "done"
	RunFailed    = "failed"
	RunCancelled = "cancelled"
)
