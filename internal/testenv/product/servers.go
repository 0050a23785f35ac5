package product

import (
	"fmt"
	"os"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/launcher"
	"github.com/infersweep/infersweep/internal/testenv"
	"github.com/infersweep/infersweep/internal/tinymodel"
)

// FreePort returns a loopback port for a server of the test's own.
func (f *Folder) FreePort() string {
	port, err := launcher.FreePort()
	require.NoError(f.t, err)
	return strconv.Itoa(port)
}

// Simulator starts a simulated server and returns its URL.
func (f *Folder) Simulator(flags ...string) string {
	port := f.FreePort()
	f.Start(append([]string{"sim", "demo-moe", "--host", engine.Loopback, "--port", port}, flags...)...)
	api := engine.API{URL: fmt.Sprintf("http://%s:%s", engine.Loopback, port)}
	f.Await("the simulator", func() bool { return api.Ready(f.t.Context()) })
	return api.URL
}

// TinyModel writes the demo's model into the folder as tiny-moe.gguf. It needs llama-server.
func (f *Folder) TinyModel() {
	testenv.Program(f.t, "llama-server")
	file, err := os.Create(f.Path("tiny-moe.gguf"))
	require.NoError(f.t, err)
	require.NoError(f.t, tinymodel.Write(file))
	require.NoError(f.t, file.Close())
}

// Temporal is an external Temporal server whose database is in the folder.
type Temporal struct {
	Address string
	folder  *Folder
	port    string
	process *Process
}

// Temporal starts a server. It has a folder of its own, so that it is not among f.Processes.
func (f *Folder) Temporal() *Temporal {
	port := f.FreePort()
	server := &Temporal{Address: engine.Loopback + ":" + port, folder: NewFolder(f.t), port: port}
	server.Start()
	return server
}

// Start starts the server again after Kill.
func (s *Temporal) Start() {
	f := s.folder
	s.process = f.StartProgram(testenv.Program(f.t, "temporal"), "server", "start-dev", "--headless", "--log-level", "error",
		"--ip", engine.Loopback, "--port", s.port, "--db-filename", "temporal.db", "--sqlite-pragma", "synchronous=off",
		"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000")
	f.Await("Temporal", func() bool { return s.CLI("operator", "namespace", "describe", "-n", "default").Code == 0 })
}

// Kill ends the server uncleanly.
func (s *Temporal) Kill() {
	require.NoError(s.folder.t, s.process.Process.Kill())
	s.process.Finish()
}

// CLI runs Temporal's own command against the server.
func (s *Temporal) CLI(args ...string) Output {
	return s.folder.StartProgram("temporal", append(args, "--address", s.Address)...).Finish()
}
