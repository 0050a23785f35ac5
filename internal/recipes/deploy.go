package recipes

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/results"
)

// Formats are those of Deploy.
var Formats = []string{"shell", "docker", "kubernetes"}

// Deploy writes what starts the point's server. The image, if not empty, replaces the point's own.
func (p Point) Deploy(format, image string) (string, error) {
	p.Server.Settings = maps.Clone(p.Server.Settings)
	var notes []string
	if format != "shell" || image != "" {
		var err error
		if notes, err = p.chooseImage(image); err != nil {
			return "", err
		}
	}
	if format == "kubernetes" {
		return p.manifest(notes)
	}
	launch, err := p.Server.Launch(site)
	if err != nil {
		return "", err
	}
	if names := p.secretNames(); len(names) > 0 {
		notes = append(notes, "Set these variables first: "+strings.Join(names, ", "))
	}
	commands, err := script(launch)
	return "#!/bin/sh\n" + p.header(notes...) + commands, err
}

func (p Point) secretNames() (names []string) {
	for _, key := range []string{"secret_env", "api_key_env"} {
		if name, single := p.Server.Settings[key].(string); single {
			names = append(names, name)
		} else if p.Server.Settings.Has(key) {
			names = append(names, p.Server.Settings.List(key)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

var release = regexp.MustCompile(`^\d+\.\d+\.\d+(rc\d+|\.post\d+)?$`)

func (p Point) chooseImage(image string) (notes []string, err error) {
	settings := p.Server.Settings
	if image == "" && settings.Has("image") {
		return nil, nil
	}
	tag := func(prefix string) string {
		if version := p.Row.Text(results.EngineVersion); release.MatchString(version) && !p.simulated() {
			return prefix + version
		}
		return "latest"
	}
	gpus, _ := p.Row.Number(results.NumGPUs)
	image = cmp.Or(image, map[string]string{
		"trtllm":   "nvcr.io/nvidia/tensorrt-llm/release:" + tag(""),
		"vllm":     "vllm/vllm-openai:" + tag("v"),
		"sglang":   "lmsysorg/sglang:" + tag("v"),
		"llamacpp": "ghcr.io/ggml-org/llama.cpp:server" + map[bool]string{true: "-cuda"}[gpus > 0],
	}[p.Server.EngineName()])
	if image == "" || image[0] == '-' {
		return nil, fmt.Errorf("name the container image of this %s server with --image", p.Server.EngineName())
	}
	if !settings.Has("image") {
		delete(settings, "executable") // a path on the host
	}
	settings["image"] = image
	return []string{"The point was not measured in this image; --image names another."}, nil
}

func script(launch engine.Launch) (string, error) {
	config, err := launch.ConfigYAML()
	out := "set -e\n"
	if config != nil {
		out += "dir=$(mktemp -d)\nprintf %s " + quote(string(config)) + " > \"$dir/config.yaml\"\n"
	}
	out += "exec"
	if len(launch.Env) > 0 {
		launch.Argv = slices.Concat([]string{"env"}, launch.Env, launch.Argv)
	}
	inContainer := slices.Contains(launch.Argv, configDir+":"+configDir)
	for _, word := range launch.Argv {
		switch {
		case config != nil && word == configDir+":"+configDir:
			out += ` "$dir:` + configDir + `"`
		case config != nil && word == configPath && !inContainer:
			out += ` "$dir/config.yaml"`
		case strings.HasPrefix(word, "-"):
			out += " \\\n  " + quote(word)
		default:
			out += " " + quote(word)
		}
	}
	return out + "\n", err
}
