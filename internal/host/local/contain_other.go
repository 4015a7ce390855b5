//go:build !linux

package local

import (
	"context"
	"errors"
	"net/netip"
	"syscall"
)

func containments() []*syscall.SysProcAttr { return nil }

func newNetwork(context.Context, int) (*network, error) { return nil, errors.ErrUnsupported }

func (*network) keepPort(context.Context, int) error { return errors.ErrUnsupported }

func addLocalAddress(netip.Addr) error { return errors.ErrUnsupported }

func raiseLoopback() error { return errors.ErrUnsupported }

func (*network) cut(context.Context, netip.AddrPort) error     { return errors.ErrUnsupported }
func (*network) restore(context.Context, netip.AddrPort) error { return errors.ErrUnsupported }

func (*network) hangsOn(context.Context, netip.AddrPort) (bool, error) {
	return false, errors.ErrUnsupported
}
