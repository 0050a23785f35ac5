package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SettingError says what is wrong with one setting.
type SettingError struct {
	Key   string
	Cause string
}

func (e *SettingError) Error() string { return e.Key + " " + e.Cause }

func settingError(key, format string, args ...any) *SettingError {
	return &SettingError{Key: key, Cause: fmt.Sprintf(format, args...)}
}

var (
	secretName   = regexp.MustCompile(`(?i)(hf[-_]|hub[-_]|access[-_]|auth[-_])token$|api[-_]?key$|secret([-_](access[-_])?key)?$|password$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Validate returns every setting that the engine cannot honour.
func (s Server) Validate() []*SettingError {
	e := s.Engine()
	if e == nil {
		return []*SettingError{settingError("engine", "%q is unknown; choose from %s", s.EngineName(), strings.Join(Names(), ", "))}
	}
	var problems []*SettingError
	for _, key := range s.Settings.Keys() {
		if problem := s.validateKey(e.Traits(), key); problem != nil {
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return problems
	}
	if _, err := e.Launch(s, Site{Port: UsualPort}); err != nil {
		if problem, ok := errors.AsType[*SettingError](err); ok {
			return []*SettingError{problem}
		}
		return []*SettingError{settingError("engine", "%s: %v", s.EngineName(), err)}
	}
	return nil
}

func (s Server) validateKey(traits *Traits, key string) *SettingError {
	group, name, _ := strings.Cut(key, ".")
	switch {
	case key == "engine" || key == "model" || key == "num_gpus":
		return nil
	case !slices.Contains(traits.Accepts, group):
		return settingError(key, "is not a setting of the %s engine, which takes %s", s.EngineName(), strings.Join(traits.Accepts, ", "))
	case secretName.MatchString(name):
		return settingError(key, "looks like a secret, and settings are stored in the clear; name a variable in secret_env or api_key_env instead")
	case group == "native" && slices.Contains(traits.Reserved, name):
		return settingError(key, "is set by infersweep itself")
	case group == "env" && !variableName.MatchString(name):
		return settingError(key, "is not the name of an environment variable")
	case key == "env.CUDA_VISIBLE_DEVICES":
		return settingError(key, "is set from the trial's GPU lease; choose GPUs with --gpus")
	case key == "api_key_env" && !variableName.MatchString(s.Settings.Text(key)),
		key == "secret_env" && slices.ContainsFunc(s.Settings.List(key), func(n string) bool { return !variableName.MatchString(n) }):
		return settingError(key, "takes names of environment variables, not their values")
	}
	return nil
}
