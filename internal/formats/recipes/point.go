package recipes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

const (
	simulatedNote = "SIMULATED: chosen on infersweep's simulator, and never measured on a GPU."
	configDir     = "/etc/infersweep"
	configPath    = configDir + "/config.yaml"
)

var site = engine.Site{Port: engine.UsualPort, ConfigPath: configPath}

// Point is a cell's row, and the server that would serve it.
type Point struct {
	Row    results.Row
	Server engine.Server
}

// PointOf takes the server from the row's run, which also knows the names of its secrets, or else from the row.
func PointOf(st *store.Store, row results.Row) (Point, error) {
	server := engine.Server{Settings: engine.Settings{}}
	if knobs := row.Text(results.Knobs); knobs != "" {
		if err := json.Unmarshal([]byte(knobs), &server.Settings); err != nil || server.Settings == nil {
			return Point{}, fmt.Errorf("the knobs of point %s are not a JSON object", row.Text(results.PointID))
		}
	}
	server.Settings = engine.Requested(server.Settings)
	server.Settings["engine"], server.Settings["model"] = row.Text(results.Engine), row.Text(results.Model)
	if job, err := job.Load(st, row.Text(results.RunID)); err == nil {
		for _, variant := range job.Variants {
			if variant.ID == row.Text(results.VariantID) {
				server = engine.Server{Settings: maps.Clone(variant.Server.Settings), Dir: variant.Server.Dir}
			}
		}
	}
	if server.Engine() == nil || server.Engine().Traits().External || row.Text(results.Model) == "" {
		return Point{}, errors.New("the point does not say how its server was started; for imported results, give --set engine=NAME, the model and the knobs")
	}
	gpus, counted := row.Number(results.NumGPUs)
	if used := server.NumGPUs(fleet.Install{}); counted && used != nil && *used != int(gpus) && row.Text(results.Source) == results.SourceImported {
		return Point{}, fmt.Errorf("the point ran on %.0f GPUs, but its knobs use %d; import it again with --set tp=N and the like", gpus, *used)
	}
	if err := setInherited(server, row); err != nil {
		return Point{}, err
	}
	return Point{row, server}, standInForServe(server)
}

// setInherited sets the variables that the measured server took from its shell.
func setInherited(server engine.Server, row results.Row) error {
	var inherited map[string]string
	if err := json.Unmarshal([]byte(cmp.Or(row.Text(results.InheritedEnv), "{}")), &inherited); err != nil {
		return fmt.Errorf("the inherited_env of point %s is not a JSON object of texts", row.Text(results.PointID))
	}
	for name, value := range inherited {
		server.Settings["env."+name] = value
	}
	return nil
}

// standInForServe turns a simulated or offline engine into the server that it stands for.
func standInForServe(server engine.Server) error {
	traits := server.Engine().Traits()
	if traits.StandsFor == "" {
		return nil
	}
	at := site
	at.Batch = &engine.Batch{}
	launch, err := server.Engine().Launch(server, at)
	config := engine.Flatten("native.", launch.Config)
	maps.DeleteFunc(server.Settings, func(key string, _ any) bool {
		benchOnly := traits.Offline && strings.HasPrefix(key, "native.") && !config.Has(key)
		_, own := engine.SplitRole(key)
		return benchOnly || own == "executable" || strings.HasPrefix(own, "env.INFERSWEEP_SIM")
	})
	server.Settings["engine"] = traits.StandsFor
	return err
}

func (p Point) simulated() bool { return p.Row.Text(results.Source) == results.SourceSimulated }

// version is that of the real engine that served the point, or "".
func (p Point) version() string {
	if p.simulated() {
		return ""
	}
	return p.Row.Text(results.EngineVersion)
}

// gpus goes by the row, since a build for the CPU uses none whatever its knobs say.
func (p Point) gpus() int {
	if gpus, counted := p.Row.Number(results.NumGPUs); counted {
		return int(gpus)
	}
	return *cmp.Or(p.Server.NumGPUs(fleet.Install{}), new(0))
}

// header says, in comments that suit shell and YAML, where the settings come from.
func (p Point) header(notes ...string) string {
	lines := []string{fmt.Sprintf("%s from %s point %s of %s (%s; %s).", ownHeader[2:], p.Row.Text(results.Source),
		p.Row.Text(results.PointID), p.Row.Text(results.Experiment), p.Row.Text(results.Workload), results.LoadLabel(p.Row))}
	if p.simulated() {
		lines = append(lines, simulatedNote)
	} else if p.Row.Text(results.Source) == results.SourceImported {
		lines = append(lines, "Settings that the imported result did not state are missing.")
	}
	if inherited := p.Row.Text(results.InheritedEnv); inherited != "" {
		names := gjson.Get(inherited, "@keys").Array()
		lines = append(lines, fmt.Sprintf("These variables came from the shell that ran the sweep, and may name files of its host: %s", names))
	}
	if name := p.Row.Text(results.Engine); engine.Lookup(name) != nil && engine.Lookup(name).Traits().Offline {
		lines = append(lines, "The point was measured by "+name+", without HTTP.")
	}
	var out strings.Builder
	for _, line := range append(lines, notes...) {
		out.WriteString("# " + textfile.OneLine(line) + "\n")
	}
	return out.String()
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote makes one shell word. It also quotes a leading #, which shellquote does not.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return singleQuoted(word)
}

func singleQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
