package profile

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/hosted"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

var hostGlob = regexp.MustCompile(`^[A-Za-z*][A-Za-z0-9*.-]*$`)

// addSimulatedMachines comes before the profile's own faults, which so can replace theirs.
func (f *File) addSimulatedMachines(p *Profile, dir string) error {
	if !f.SimulatedMachines {
		return nil
	}
	switch {
	case f.Inventory == nil:
		return errors.New("simulated machines follow the inventory, and the profile has none")
	case f.StopsAt != "" && f.StopsAt != Ready:
		return fmt.Errorf("with simulated machines a cluster becomes ready; take out stopsAt: %s", f.StopsAt)
	}
	p.SimulatedMachines = &hostapi.Inventory{Command: f.Inventory.Command, Timeout: f.Inventory.Timeout, Dir: dir}
	p.Faults = append(p.Faults, hosted.MachineFaults()...)
	return nil
}

func (f *File) addCloudProxy(p *Profile) error {
	proxy := f.CloudProxy
	if proxy == nil {
		return nil
	}
	if len(f.Managers) == 0 {
		return errors.New("only a profile's own managers go through the proxy, and this one has none")
	}
	if err := validateUpstream(proxy.Upstream, f.Helpers); err != nil {
		return yamlfile.At(err, "upstream")
	}
	if err := validateWayToProxy(*proxy); err != nil {
		return err
	}
	if hostapi.CallPattern(proxy.CreateMachine) == hostapi.AnyCall {
		return yamlfile.At(errors.New("name the one call that creates a machine"), "createMachine")
	}
	if proxy.CreateMachine != "" {
		if err := hostapi.CallPattern(proxy.CreateMachine).Validate(); err != nil {
			return yamlfile.At(err, "createMachine")
		}
	}
	p.CloudProxy = proxy
	p.Faults = append(p.Faults, hosted.CallFaults(*proxy)...)
	return nil
}

func validateUpstream(upstream string, helpers []hostapi.Helper) error {
	var names []string
	for _, helper := range helpers {
		names = append(names, helper.Name)
	}
	if upstream != "" && len(names) > 0 && !strings.ContainsAny(upstream, ":/") {
		return yamlfile.OneOf("helper", upstream, names...)
	}
	// The messages leave the text out, since a URL can hold a password.
	address, err := url.Parse(upstream)
	if err != nil || !slices.Contains([]string{"http", "https"}, address.Scheme) || address.Host == "" {
		return errors.New(`upstream must be a helper's name, or a URL such as "http://127.0.0.1:4566"`)
	}
	if address.User != nil || address.RawQuery != "" {
		return errors.New("upstream must have no user, password or query")
	}
	return nil
}

func validateWayToProxy(proxy hostapi.CloudProxy) error {
	if err := validateExports(proxy.Exports); err != nil {
		return err
	}
	for i, host := range proxy.Hosts {
		if !hostGlob.MatchString(host) {
			const format = `%q is not a host's name; want one such as "api.example.com", with no scheme or port`
			return yamlfile.At(fmt.Errorf(format, host), "hosts", strconv.Itoa(i))
		}
	}
	isLedThere := len(proxy.Hosts) > 0
	for _, value := range proxy.Exports {
		isLedThere = isLedThere || hostapi.Helper{}.Fill(value) != value
	}
	if !isLedThere {
		return errors.New("nothing leads the managers to the proxy: give it hosts, or exports that have {address}")
	}
	return nil
}

// NeedsHost names the setting that only a management cluster from the local backend can serve, or returns "".
func (s Settings) NeedsHost() string {
	switch {
	case s.SimulatedMachines != nil:
		return "simulatedMachines"
	case s.CloudProxy != nil:
		return "cloudProxy"
	default:
		return ""
	}
}

// isAllSimulated holds if the machines are simulated, and the cloud is a helper that ends with the run.
func (s Settings) isAllSimulated() bool {
	if s.SimulatedMachines == nil || len(s.Helpers) == 0 {
		return false
	}
	leadsElsewhere := s.CloudProxy != nil && strings.Contains(s.CloudProxy.Upstream, ":")
	return !leadsElsewhere
}
