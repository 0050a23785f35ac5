package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// ownVariables are the prefixes of infersweep's own credentials.
	ownVariables = []string{"TEMPORAL_"}
	// jobVariables make MPI take the job's one task for the only slot that it may spawn in.
	jobVariables = []string{"SLURM_", "PMI_", "PMIX_"}
)

// oversubscribe lets Open MPI spawn more workers than it has slots.
const oversubscribe = "OMPI_MCA_rmaps_base_oversubscribe"

// Environment returns the whole environment for the launch on this host, with more variables at its end.
func (s Server) Environment(launch Launch, more ...string) []string {
	withheld := ownVariables
	if s.traits().SpawnsMPI && !launch.ViaSlurm && !slices.ContainsFunc(s.wrapper(), func(word string) bool { return filepath.Base(word) == "srun" }) {
		withheld = slices.Concat(ownVariables, jobVariables)
	}
	named := s.SecretNames()
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return hasAnyPrefix(name, withheld) && !slices.Contains(named, name)
	})
	if tools := s.ToolsFolder(); tools != "" {
		env = append(env, "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if env = slices.Concat(env, launch.Env, more); slices.Contains(launch.Argv, apptainer) {
		return append(env, s.intoApptainer(env)...)
	}
	return env
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// ToolsFolder returns the executable's folder if that belongs to a Python environment, whose
// other programs the engine calls by name to compile kernels. Any other folder stays
// off PATH, where a wrapper named after the engine would call itself.
func (s Server) ToolsFolder() string {
	program := s.program("")
	if s.Settings.Has("image") || !filepath.IsAbs(program) {
		return ""
	}
	target, _ := filepath.EvalSymlinks(program)
	for _, path := range []string{program, target} {
		for _, mark := range []string{"pyvenv.cfg", "conda-meta"} {
			if _, err := os.Stat(filepath.Join(path, "..", "..", mark)); err == nil && path != "" {
				return filepath.Dir(path)
			}
		}
	}
	return ""
}

// Getenv returns a variable as the engine will see it. In a container the variables that
// locate the model cache are the host's, since that cache is what gets mounted.
func (s Server) Getenv(name string) string {
	switch {
	case s.Settings.Has(envPrefix + name):
		return s.Settings.Text(envPrefix + name)
	case s.Settings.Has("image") && !slices.Contains(s.SecretNames(), name) && !strings.HasSuffix(name, "_HOME") && !strings.HasSuffix(name, "_CACHE"):
		return ""
	}
	return os.Getenv(name)
}

// MPITrap says why the server would wait for ever for MPI workers on this host, and how to prevent that.
func (s Server) MPITrap() (why, fix string) {
	if s.Getenv("SLURM_JOB_ID") == "" || s.Getenv(oversubscribe) != "" {
		return "", ""
	}
	if s.traits().SpawnsMPI && !s.Settings.Has(envPrefix+"SLURM_JOB_ID") && !slices.Contains(s.SecretNames(), "SLURM_JOB_ID") {
		return "", ""
	}
	title, command := s.traits().Title, strings.Join(s.Settings.List("command"), " ")
	spawns := s.traits().SpawnsMPI
	for _, e := range engines {
		if t := e.Traits(); t.SpawnsMPI && t.Written.Command != "" && found(t.Written.Command)().MatchString(command) {
			title, spawns = t.Title, true
		}
	}
	if !spawns {
		return "", ""
	}
	return title + " would see this Slurm job's variables, find no slot for its MPI workers, and never become ready",
		"Add env: {" + oversubscribe + ": 1} to the server's settings."
}

// Variables returns the prefixes of the environment variables that change how some engine runs.
func Variables() []string {
	prefixes := []string{"NCCL_", "UCX_", "NIXL_", "NVSHMEM_", "FLASHINFER_"}
	for _, e := range engines {
		prefixes = append(prefixes, e.Traits().Written.Variables...)
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}
