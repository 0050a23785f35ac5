package recipes

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/fleet"
)

func (p Point) preamble(notes []string, hasConfig bool) string {
	out := "#!/bin/sh\n" + p.header(notes...) + "set -e\n"
	if tools := p.Server.ToolsFolder(); tools != "" {
		out += "export PATH=" + quote(tools) + ":\"$PATH\"\n"
	}
	if hasConfig {
		out += "dir=$(mktemp -d)\n"
	}
	return out
}

// shellLines write the launch's config into $dir, and replace the shell with its command.
func shellLines(launch engine.Launch, configAt string, word func(string) string) (out string, err error) {
	config, err := launch.ConfigYAML()
	file := `"$dir/` + path.Base(configAt) + `"`
	if config != nil {
		out = "printf %s " + word(string(config)) + " > " + file + "\n"
	}
	out += "exec"
	if len(launch.Env) > 0 {
		launch.Argv = slices.Concat([]string{"env"}, launch.Env, launch.Argv)
	}
	inContainer := slices.Contains(launch.Argv, configDir+":"+configDir)
	for _, next := range launch.Argv {
		switch {
		case config != nil && next == configDir+":"+configDir:
			out += ` "$dir:` + configDir + `"`
		case config != nil && next == configAt && !inContainer:
			out += " " + file
		case strings.HasPrefix(next, "-"):
			out += " \\\n  " + word(next)
		default:
			out += " " + word(next)
		}
	}
	return out + "\n", err
}

// supervision starts the processes that the arguments name, and ends them all when one ends.
const supervision = `
pids=
trap 'kill $pids 2>/dev/null || true; wait' EXIT
trap 'exit 143' INT TERM
for name; do
  start "$name" &
  pids="$pids $!"
done
while sleep 1; do
  for pid in $pids; do kill -0 "$pid" 2>/dev/null || exit 1; done
done
`

func (p Point) deploymentScript(at engine.Site, notes []string) (string, error) {
	all := p.Server.Processes()
	at.Places = engine.UsualPlaces(all)
	spansHosts, word := at.Places[0].Host != "", withHosts(at.Places)
	var hosts, cases, awaits string
	var names []string
	firstGPU := 0
	for i, process := range all {
		at.ConfigPath, at.Devices = configDir+"/"+process.Name+".yaml", nil
		if host := at.Places[i].Host; host != "" {
			hosts += fmt.Sprintf(": \"${%s:?set it to the address of the host for %s}\"\n", host, process.Name)
		}
		for ; !spansHosts && len(at.Devices) < process.GPUs(fleet.Install{}); firstGPU++ {
			at.Devices = append(at.Devices, strconv.Itoa(firstGPU))
		}
		launch, err := p.Server.LaunchOf(all, i, at)
		if err != nil {
			return "", err
		}
		if launch.Argv == nil {
			continue
		}
		launch.Env = append(launch.Env, process.Server.Confine(at.Devices)...)
		lines, err := shellLines(launch, at.ConfigPath, word)
		if err != nil {
			return "", err
		}
		if process.Serves() {
			health := at.Places[i].URL() + cmp.Or(p.Server.Engine().Traits().Health, "/v1/models")
			awaits += "until curl --silent --fail --noproxy '*' --output /dev/null " + word(health) + "; do sleep 1; done\n"
		} else if process.Role == engine.RouterRole {
			lines = awaits + lines
		}
		names, cases = append(names, process.Name), cases+process.Name+")\n"+lines+";;\n"
	}
	notes = append(notes, p.routerNotes()...)
	notes = append(notes, fmt.Sprintf("Requests go to port %d. If one process ends, the script ends the others.", engine.UsualPort))
	choice := "[ $# -gt 0 ] || set -- " + strings.Join(names, " ")
	if spansHosts {
		notes = append(notes, "Run it on each host at the same time, with the name of that host's process as its argument.")
		choice = `: "${1:?name some of ` + strings.Join(names, " ") + `}"`
	}
	start := "\nstart() {\ncase $1 in\n" + cases + "*) echo \"there is no process $1\" >&2 ;;\nesac\n}\n\n"
	return p.preamble(notes, strings.Contains(cases, `"$dir`)) + hosts + start + choice + supervision, nil
}

// withHosts quotes a word, but for the names that stand for hosts, which become variables.
func withHosts(places []engine.Place) func(string) string {
	var pairs []string
	for _, place := range places {
		if place.Host != "" {
			pairs = append(pairs, place.Host, `'"$`+place.Host+`"'`)
		}
	}
	variables := strings.NewReplacer(pairs...)
	return func(word string) string {
		if variables.Replace(word) == word {
			return quote(word)
		}
		return strings.TrimPrefix(variables.Replace(singleQuoted(word)), "''")
	}
}

func (p Point) routerNotes() (notes []string) {
	if name := p.Server.RouterPackage(); p.Server.Routed() && name != "" {
		notes = append(notes, "The router comes from `pip install "+name+"`. Its retries are off, as they were in the measurement.")
	}
	if header := p.Server.StickyHeader(); header != "" {
		notes = append(notes, "Clients must name each conversation in the header "+header+", or its turns will miss the cache.")
	}
	return notes
}
