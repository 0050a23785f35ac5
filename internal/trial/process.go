package trial

import (
	"io"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/launcher"
	"github.com/infersweep/infersweep/internal/results"
)

// startProcess writes the config file and starts the engine at the session's site.
func (s *session) startProcess() error {
	server := s.variant.Server
	launch, err := server.Launch(s.site)
	if err != nil {
		return err
	}
	config, err := launch.ConfigYAML()
	if err == nil && config != nil {
		err = os.WriteFile(s.site.ConfigPath, config, 0o666)
	}
	if err != nil {
		return err
	}
	// The stored command is for use elsewhere, so it has no port, name or GPUs of this launch's.
	elsewhere := s.site
	elsewhere.Port, elsewhere.Container, elsewhere.Devices = engine.UsualPort, "", nil
	shown, err := server.Launch(elsewhere)
	if err != nil {
		return err
	}
	s.facts.SetText(results.Command, shown.Shell())
	env := append(os.Environ(), launch.Env...)
	// A host whose GPUs we cannot list leases none, and its server sees them all.
	if len(s.site.Devices) == s.lease.Need.GPUs {
		env = append(env, "CUDA_VISIBLE_DEVICES="+strings.Join(s.site.Devices, ","))
	}
	dir := server.Dir
	if _, missing := os.Stat(dir); missing != nil {
		dir = s.dir // only the data directory has to be shared between hosts
	}
	s.process, err = launcher.Start(launcher.Command{
		Argv: launch.Argv, Env: env, Dir: dir, LogPath: s.logPath(), Secrets: s.secrets, RecordDir: s.recordDir, Cleanup: launch.Cleanup,
	})
	return err
}

// readLog adds what the start of the log tells to every row of the trial.
func (s *session) readLog() error {
	told, err := s.variant.Server.ReadLog(s.logPart(16<<20, false))
	s.facts.Merge(told)
	return err
}

// logEnd returns enough of the log to reach past the tracebacks of several ranks.
func (s *session) logEnd() string { return text.StripEscape(s.logPart(512<<10, true)) }

func (s *session) logPart(size int64, fromEnd bool) string {
	file, err := os.Open(s.logPath())
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if fromEnd {
		_, _ = file.Seek(-size, io.SeekEnd) // fails on a shorter log, which is then read whole
	}
	part, _ := io.ReadAll(io.LimitReader(file, size))
	return string(part)
}
