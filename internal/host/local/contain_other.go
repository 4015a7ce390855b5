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
