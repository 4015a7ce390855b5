//go:build !linux

package local

import (
	"errors"
	"syscall"
)

func containments() []*syscall.SysProcAttr { return nil }

func raiseLoopback() error { return errors.ErrUnsupported }
