// Package engine translates portable settings into the command line and config
// of an inference server, and reads that server's log. An engine is one file and
// a row of the table below.
package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Engine is an adapter for one kind of server.
type Engine interface {
	Traits() *Traits
	// Launch says how to start the server. It starts nothing and reads no file.
	Launch(s Server, at Site) (Launch, error)
	// Probe inspects the installation on this host without loading the model.
	Probe(ctx context.Context, s Server) (Install, error)
}

var engines = map[string]Engine{
	"trtllm":       trtllm{},
	"trtllm-bench": trtllmBench{},
	"vllm":         vllm{},
	"sglang":       sglang{},
	"llamacpp":     llamacpp{},
	"sim":          simulator{},
	"command":      command{},
	"endpoint":     endpoint{},
}

// Lookup returns the engine of that name, or nil.
func Lookup(name string) Engine { return engines[name] }

// Names returns the names of all engines, sorted.
func Names() []string { return slices.Sorted(maps.Keys(engines)) }

// Traits are the fixed facts about an engine.
type Traits struct {
	// Accepts lists the settings it takes beyond engine, model and num_gpus.
	// "native" and "env" stand for every key below them.
	Accepts []string
	// Spellings maps the engine's own names, without "native.", to our keys.
	Spellings map[string]string
	// Rewrite, if set, normalises a native key before Spellings is consulted. An
	// empty key drops the setting.
	Rewrite func(key string, value any) (newKey string, newValue any, note string)
	// Normalise, if set, rewrites spellings whose meaning depends on other settings.
	Normalise func(Settings)
	// Reserved native keys are ones that we set ourselves.
	Reserved []string
	// GPUs derives the GPU count from the knobs. Nil means that they do not tell.
	GPUs func(Settings) int
	// Failures are tried in order on the log of a server that has died.
	Failures []Signature
	// KVTokens finds the KV cache's capacity in the log, or returns 0.
	KVTokens  func(s Settings, log string) int
	Overrides []Override
	// Entrypoint is the program to run in the engine's image, if the image's own
	// entry point does not take a whole command.
	Entrypoint string
	// Offline engines serve nothing: each launch measures one Batch and exits.
	Offline bool
	// External servers are already running; we neither start nor stop them.
	External bool
	// Simulated servers use no real GPU.
	Simulated bool
	// NamesModel is set when requests must name the spec's model, because the
	// server may offer several.
	NamesModel bool
}

// Site is what a launch needs to know of its surroundings.
type Site struct {
	Port int
	// ConfigPath is where the caller will write Launch.Config.
	ConfigPath string
	// GPU is the type that the spec asks for, if any.
	GPU string
	// Runtime is docker or podman, Container the name to use, and Devices the leased GPUs.
	Runtime, Container string
	Devices            []string
	Batch              *Batch
}

// Batch is the point that an offline engine measures.
type Batch struct {
	Dataset, Report               string
	Concurrency, Requests, Warmup int
}

// Loopback is the address that every launched server binds.
const Loopback = "127.0.0.1"

// UsualPort stands in commands that are shown rather than run.
const UsualPort = 8000

// Install is what a probe found.
type Install struct {
	Version string
	// Fingerprint changes whenever stored rows may no longer describe this installation.
	Fingerprint string
	// GPUs is set when only the installation can tell how many are used.
	GPUs *int
	// Runtime and ImageDigest are set for a container.
	Runtime, ImageDigest string
}

// Setting is a key, in its canonical spelling, and its value.
type Setting struct {
	Key   string
	Value any
	// Note tells the user that an outdated spelling was translated.
	Note string
}

// Canonical rewrites a setting under any of an engine's spellings, with or
// without "native." in front, to ours. Other keys come back unchanged. An empty
// Key means that the setting only restates a default.
func Canonical(engineName, key string, value any) Setting {
	e := Lookup(engineName)
	name, isNative := strings.CutPrefix(key, nativePrefix)
	if e == nil || (!isNative && (LookupKey(key) != nil || strings.HasPrefix(key, envPrefix))) {
		return Setting{Key: key, Value: value}
	}
	traits, rewritten, note := e.Traits(), value, ""
	if traits.Rewrite != nil {
		if name, rewritten, note = traits.Rewrite(name, value); name == "" {
			return Setting{Note: note}
		}
	}
	if ours, ok := traits.Spellings[name]; ok {
		return Setting{Key: ours, Value: rewritten, Note: note}
	}
	if !isNative {
		return Setting{Key: key, Value: value}
	}
	return Setting{Key: nativePrefix + name, Value: rewritten, Note: note}
}
