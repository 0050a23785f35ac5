package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Launch says how to start the server, inside its image if it has one.
func (s Server) Launch(at Site) (Launch, error) {
	launch, err := s.Engine().Launch(s, at)
	if !s.Settings.Has("image") {
		if err == nil && s.Settings.Has("mounts") {
			err = settingError("mounts", "needs an image to mount into")
		}
		return launch, err
	}
	if err != nil {
		return launch, err
	}
	return s.inContainer(launch, at)
}

// Probe inspects the installation, or the image, without loading the model.
func (s Server) Probe(ctx context.Context) (Install, error) {
	if s.Settings.Has("image") {
		return s.probeImage(ctx)
	}
	return s.Engine().Probe(ctx, s)
}

const containerCache = "/root/.cache/huggingface"

func (s Server) inContainer(inner Launch, at Site) (Launch, error) {
	runtime := cmp.Or(at.Runtime, "docker")
	// On the host's network the server's loopback is ours, and nothing is published.
	argv := []string{runtime, "run", "--rm", "--init", "--network", "host", "--ipc", "host", "--ulimit", "memlock=-1", "--ulimit", "stack=67108864"}
	var cleanup []string
	if at.Container != "" {
		argv = append(argv, "--name", at.Container, "--label", "infersweep.trial="+at.Container)
		cleanup = []string{runtime, "rm", "--force", at.Container}
	}
	argv = append(argv, s.deviceFlags(runtime, at)...)
	mounts, err := s.mounts(at, inner.Config != nil)
	if err != nil {
		return Launch{}, err
	}
	for _, mount := range mounts {
		argv = append(argv, "-v", mount)
	}
	// A bare name passes a secret on without showing it in the command.
	for _, variable := range slices.Concat([]string{"HF_HOME=" + containerCache}, inner.Env, s.secretNames()) {
		argv = append(argv, "-e", variable)
	}
	command := inner.Argv
	if entrypoint := s.Engine().Traits().Entrypoint; entrypoint != "" {
		argv, command = append(argv, "--entrypoint", s.program(entrypoint)), command[1:]
	}
	return Launch{Argv: slices.Concat(argv, []string{s.Settings.Text("image")}, command), Config: inner.Config, Cleanup: cleanup}, nil
}

func (s Server) deviceFlags(runtime string, at Site) []string {
	count := *cmp.Or(s.NumGPUs(s.imageInstall()), new(0))
	switch {
	case count == 0:
		return nil
	case runtime == "podman":
		devices := at.Devices
		if devices == nil {
			devices = []string{"all"}
		}
		var flags []string
		for _, device := range devices {
			flags = append(flags, "--device", "nvidia.com/gpu="+device)
		}
		return flags
	case at.Devices == nil:
		return []string{"--gpus", fmt.Sprint(count)}
	}
	// Docker reads the value as CSV, so the list needs its own quotes.
	return []string{"--gpus", `"device=` + strings.Join(at.Devices, ",") + `"`}
}

// mounts returns the model cache, what the command refers to, and the spec's own.
func (s Server) mounts(at Site, hasConfig bool) ([]string, error) {
	mounts := []string{s.hostCache() + ":" + containerCache}
	if hub := os.Getenv("HF_HUB_CACHE"); hub != "" {
		mounts = append(mounts, hub+":"+containerCache+"/hub")
	}
	if model := s.Model(); filepath.IsAbs(model) {
		mounts = append(mounts, model+":"+model+":ro")
	}
	if dir := filepath.Dir(at.ConfigPath); hasConfig && filepath.IsAbs(dir) {
		mounts = append(mounts, dir+":"+dir)
	}
	for _, mount := range s.Settings.List("mounts") {
		source, target, _ := strings.Cut(mount, ":")
		if target = cmp.Or(target, s.resolve(source)); source == "" || !filepath.IsAbs(target) {
			return nil, settingError("mounts", "takes PATH or PATH:/IN/CONTAINER[:ro], not %q", mount)
		}
		// Runtimes refuse two mounts on one target.
		mounts = slices.DeleteFunc(mounts, func(earlier string) bool { return mountPoint(earlier) == mountPoint(":"+target) })
		mounts = append(mounts, s.resolve(source)+":"+target)
	}
	return mounts, nil
}

func mountPoint(mount string) string { return filepath.Clean(strings.Split(mount, ":")[1]) }

func (s Server) hostCache() string {
	return cmp.Or(os.Getenv("HF_HOME"), s.resolve("~/.cache/huggingface"))
}

// imageInstall is what an image's name tells: only llama.cpp's GPU count depends on its build.
func (s Server) imageInstall() Install {
	switch {
	case s.Engine().Traits().GPUs != nil:
		return Install{}
	case strings.Contains(s.Settings.Text("image"), "cuda"):
		return Install{GPUs: new(1)}
	}
	return Install{GPUs: new(0)}
}

func (s Server) probeImage(ctx context.Context) (install Install, err error) {
	install = s.imageInstall()
	runtimes, image := []string{"docker", "podman"}, s.Settings.Text("image")
	i := slices.IndexFunc(runtimes, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		return install, errors.New("the spec names an image, but neither docker nor podman is on PATH")
	}
	install.Runtime = runtimes[i]
	// Podman refuses to mount a missing folder, and docker would create it as root.
	if err := os.MkdirAll(s.hostCache(), 0o777); err != nil {
		return install, fmt.Errorf("the model cache cannot be made: %w", err)
	}
	// An image that was built here has an ID but no registry digest.
	inspect := []string{"image", "inspect", "--format", "{{if .RepoDigests}}{{index .RepoDigests 0}}{{else}}{{.Id}}{{end}}", image}
	if install.ImageDigest, err = askRuntime(ctx, install.Runtime, inspect...); err != nil {
		if _, err = askRuntime(ctx, install.Runtime, "pull", "--quiet", image); err == nil {
			install.ImageDigest, err = askRuntime(ctx, install.Runtime, inspect...)
		}
	}
	if err != nil {
		return install, fmt.Errorf("%s cannot get the image %s: %w", install.Runtime, image, err)
	}
	install.ImageDigest = install.ImageDigest[strings.LastIndex(install.ImageDigest, "@")+1:]
	inside := s
	if _, err := os.Stat(s.Model()); err != nil && s.Settings.Has("mounts") {
		inside.Settings = Settings{"model": "mounted"} // its path exists in the container only
	}
	install.Fingerprint, err = fingerprint(inside, install.ImageDigest)
	return install, err
}

func askRuntime(ctx context.Context, runtime string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, runtime, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return string(bytes.TrimSpace(out)), err
}
