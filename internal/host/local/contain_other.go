//go:build !linux

package local

import (
	"context"
	"errors"
	"syscall"
)

func containments() []*syscall.SysProcAttr { return nil }

func newNetwork(context.Context, int) (*network, error) { return nil, errors.ErrUnsupported }

func raiseLoopback() error { return errors.ErrUnsupported }
