package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/fleet"
)

// InstallKey is equal for servers that one probe can answer for.
func (s Server) InstallKey() string {
	relevant := Settings{}
	for _, key := range []string{"engine", "model", "executable", "image", "mounts", "url", "secret_env", "api_key_env", "native.gpu-layers", "native.device"} {
		relevant[key] = s.Settings[key]
	}
	if s.Settings.Has("command") {
		launch, _ := s.Engine().Launch(s, Site{})
		relevant["command"] = launch.Argv[:min(2, len(launch.Argv))]
	}
	for _, key := range []string{"version", "runtime", "wrapper", "prefill.executable", "prefill.image", "decode.executable", "decode.image"} {
		if s.Settings.Has(key) {
			relevant[key] = s.Settings[key]
		}
	}
	if s.Routed() {
		relevant["router"] = []string{s.RouterKind(), s.Settings.Text("router.executable")}
	}
	for key, words := range map[string][]string{"inputs": s.possibleInputs(), "env": s.overridden()} {
		if len(words) > 0 {
			relevant[key] = words
		}
	}
	return digest(relevant)
}

func digest(value any) string {
	sum := sha256.Sum256([]byte(text(value)))
	return hex.EncodeToString(sum[:8])
}

// Probe inspects the installations, or the images, without loading the model. A missing image is pulled.
func (s Server) Probe(ctx context.Context) (install fleet.Install, err error) {
	pools := s.Pools()
	if install, err = pools[0].Server.probeOne(ctx); err != nil || !s.Routed() {
		return install, err
	}
	var other fleet.Install
	if last := pools[len(pools)-1].Server; last.InstallKey() != pools[0].Server.InstallKey() {
		other, err = last.probeOne(ctx)
	}
	router, routerErr := s.probeRouter()
	if router+other.Fingerprint != "" {
		install.Fingerprint = digest([]string{install.Fingerprint, other.Fingerprint, router})
	}
	return install, cmp.Or(err, routerErr)
}

func (s Server) probeOne(ctx context.Context) (install fleet.Install, err error) {
	if s.Settings.Has("image") {
		install, err = s.probeImage(ctx)
	} else {
		install, err = s.Engine().Probe(ctx, s)
	}
	if wrapper := s.wrapper(); len(wrapper) > 0 {
		if _, onlyWithin := errors.AsType[missingProgram](err); onlyWithin { // the wrapper may lead to where the engine is
			install.Fingerprint, err = fingerprint(s, "wrapped", s.withCommandFiles()...)
		}
		program, missing := findProgram(wrapper[0])
		if missing != nil {
			return install, fmt.Errorf("the wrapper: %w", missing)
		}
		if files := s.wrapperFiles(program); err == nil && len(files) > 0 {
			install.Fingerprint, err = hashFiles(install.Fingerprint, files)
		}
	}
	// Without either, the fingerprint stays that of the rows stored before they counted.
	if install.InheritedEnv = s.inherited(); install.InheritedEnv != "" || s.StatedVersion() != "" {
		install.Fingerprint = digest([]string{install.Fingerprint, s.StatedVersion(), install.InheritedEnv})
	}
	return install, err
}

// ModelError is a probe's complaint about the model, not about the engine.
type ModelError struct{ error }

type missingProgram struct{ error }

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", missingProgram{fmt.Errorf("%s is not on PATH; install it, or give its path in the spec", name)}
	case errors.Is(err, fs.ErrNotExist):
		return "", missingProgram{fmt.Errorf("the executable %s does not exist", name)}
	case err != nil:
		return "", fmt.Errorf("%s cannot be run: %w", name, errors.Unwrap(err))
	}
	return path, nil
}

// askProgram returns what a quick question such as --version prints. A program
// that cannot answer prints nothing of use, and its launch will show why.
func askProgram(ctx context.Context, s Server, path string, args ...string) string {
	out, _ := s.runBriefly(ctx, Launch{Argv: append([]string{path}, args...), Env: environment(s.Settings)}, 30*time.Second)
	return out
}

// runBriefly runs a command that starts no server, in the server's environment, and returns what it printed.
func (s Server) runBriefly(ctx context.Context, launch Launch, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	command := exec.CommandContext(ctx, launch.Argv[0], launch.Argv[1:]...)
	command.Env, command.WaitDelay = s.Environment(launch), time.Second
	if _, err := os.Stat(s.Dir); err == nil {
		command.Dir = s.Dir
	}
	out, err := command.CombinedOutput()
	return string(out), err
}

func probePython(s Server) (fleet.Install, error) {
	path, err := s.findOwnProgram()
	if err != nil {
		return fleet.Install{}, err
	}
	install := s.Glance()
	install.Fingerprint, err = fingerprint(s, install.Version, path)
	return install, err
}

// findOwnProgram returns the path of the program that a launch on this host would start.
func (s Server) findOwnProgram() (string, error) {
	launch, err := s.Engine().Launch(s.Pools()[0].Server, Site{})
	if err != nil {
		return "", err
	}
	return findProgram(launch.Argv[0])
}

// Glance returns what can be told of the installation without running anything. It reads a Python
// package's version from the metadata beside its program, since importing an engine can take a minute.
func (s Server) Glance() fleet.Install {
	distribution := s.traits().Distribution
	if s.Settings.Has("image") {
		return s.imageInstall()
	}
	if distribution == "" {
		return fleet.Install{}
	}
	path, err := s.findOwnProgram()
	if err != nil {
		return fleet.Install{}
	}
	// pipx and `uv tool` link to the program in its own environment.
	target, _ := filepath.EvalSymlinks(path)
	return versioned(fleet.Install{}, cmp.Or(versionBeside(path, distribution), versionBeside(target, distribution)))
}

// versioned adds a Python package's version, whose local part tells a build for the CPU.
func versioned(install fleet.Install, version string) fleet.Install {
	if install.Version = version; strings.Contains(version, "cpu") {
		install.GPUs = new(0)
	}
	return install
}

// versionQuestion is Python that prints what versionAnswer reads.
func (t *Traits) versionQuestion() string {
	return fmt.Sprintf("import importlib.metadata as m; print('%s=' + m.version('%[1]s'))", t.Distribution)
}

var versionAnswer = found(`(?m)^\w+=(\d\S*)$`)

func versionBeside(program, distribution string) string {
	prefix := os.DirFS(filepath.Dir(filepath.Dir(program)))
	found, _ := fs.Glob(prefix, "lib*/python*/*-packages/"+distribution+"-*.dist-info")
	if len(found) == 0 {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(filepath.Base(found[0]), distribution+"-"), ".dist-info")
}

// fingerprint hashes a version, some programs and the model, if that is on disk.
func fingerprint(s Server, version string, files ...string) (string, error) {
	if model := s.Model(); filepath.IsAbs(model) {
		modelFiles, err := filesOf(model)
		if err != nil {
			return "", ModelError{fmt.Errorf("the model %s cannot be read: %w", model, errors.Unwrap(err))}
		}
		files = append(files, modelFiles...)
	}
	return hashFiles(version, files)
}

func hashFiles(version string, files []string) (string, error) {
	hash := sha256.New()
	hash.Write([]byte(version))
	for _, path := range files {
		if err := sample(hash, path); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}

// filesOf returns a file itself, or the visible files directly in a folder.
func filesOf(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, file)
		}
	}
	return files, err
}

// sample writes a file's size and both its ends; weights are too large to hash whole.
func sample(w io.Writer, path string) error {
	const span = 256 << 10
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = io.Copy(w, io.MultiReader(
		strings.NewReader(fmt.Sprint(info.Size())),
		io.NewSectionReader(file, 0, span),
		io.NewSectionReader(file, max(0, info.Size()-span), span)))
	return err
}
