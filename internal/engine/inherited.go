package engine

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	// SecretName matches any variable that may hold a credential. It errs on the side of hiding.
	SecretName = regexp.MustCompile(`(?i)(?:TOKEN|KEYS?|AUTH|_PASS)$|SECRET|PASSW(?:OR)?D|CREDENTIAL|AUTHORIZATION|API_?KEY`)
	// SecretText matches a URL's user and password, and the usual forms of keys.
	SecretText = regexp.MustCompile(`(://)[^/@\s]+@|\b(?:hf_[A-Za-z0-9]{20,}|sk-[\w-]{16,}|nvapi-[\w-]{16,})`)
	// whereItRuns matches device lists, addresses and scratch paths, which differ between hosts and jobs of one build.
	whereItRuns = regexp.MustCompile(`_(?:DEVICES?|INDICES|HCA|IFNAME|PORTS?|ADDR(?:ESS)?|HOST(?:NAME)?|IP|URL|ENDPOINT|IDS?|RANK(?:_LOCAL)?|` +
		`CACHE_(?:DIR|ROOT|PATH)|BASE_PATH|DEBUG_FILE)$`)
)

// inherited returns, as JSON, the engines' variables that the server gets from this process, or "" if there are none.
func (s Server) inherited() string {
	if s.traits().External || s.Settings.Has("image") {
		return ""
	}
	prefixes, variables := s.variables(), Settings{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if hasAnyPrefix(name, prefixes) && !s.Settings.Has(envPrefix+name) && !namesAPlace(name) && !s.isSecret(name, value) {
			variables[name] = value
		}
	}
	if len(variables) == 0 {
		return ""
	}
	return text(variables)
}

// variables returns how the names begin that may change the server's speed.
func (s Server) variables() []string {
	if s.traits().Simulated {
		return append(Variables(), "INFERSWEEP_SIM_SPEED")
	}
	return Variables()
}

// namesAPlace tells such as NCCL_IB_HCA from an amount for each place, such as SGLANG_MAX_TOKENS_PER_RANK.
func namesAPlace(name string) bool {
	return whereItRuns.MatchString(name) && !strings.Contains(name, "_PER_")
}

func (s Server) isSecret(name, value string) bool {
	return SecretName.MatchString(name) || SecretText.MatchString(value) || slices.ContainsFunc(s.SecretNames(), func(named string) bool {
		secret := strings.TrimSpace(os.Getenv(named))
		return named == name || secret != "" && strings.Contains(value, secret)
	})
}

// overridden returns the engines' variables that the spec sets, and that the server so does not inherit.
func (s Server) overridden() []string {
	prefixes := s.variables()
	return slices.DeleteFunc(s.Settings.Below(envPrefix).Keys(), func(name string) bool { return !hasAnyPrefix(name, prefixes) })
}
