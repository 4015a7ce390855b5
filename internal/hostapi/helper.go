package hostapi

import (
	"strconv"
	"strings"
)

// A Helper is a program that runs beside the managers, such as a fake cloud, as a profile gives it.
type Helper struct {
	Name    string   `yaml:"name"`
	Command []string `yaml:"command"`
	// Port is where it listens on loopback. If the profile gives none, the host picks one.
	Port int `yaml:"port"`
	// Ready is a path that answers over HTTP once it is ready. Without one, it need only listen.
	Ready string `yaml:"ready"`
	// Env names the variables that it is given.
	Env []string `yaml:"env"`
	// Exports are variables for the managers, the helpers, the commands and the templates.
	Exports map[string]string `yaml:"exports"`
	// Dir is where it runs.
	Dir string `yaml:"-"`
}

// Address returns where the helper listens.
func (h Helper) Address() string { return "127.0.0.1:" + strconv.Itoa(h.Port) }

// Fill replaces the placeholders in an argument or an export.
func (h Helper) Fill(text string) string {
	return strings.NewReplacer("{address}", h.Address(), "{port}", strconv.Itoa(h.Port)).Replace(text)
}
