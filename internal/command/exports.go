package command

import (
	"context"
	"os"
)

type exportsKey struct{}

// WithExports gives the commands that run under a context the variables that say where the helpers are.
// They go by context since an inventory is a public function type, which has no other argument.
func WithExports(ctx context.Context, exports map[string]string) context.Context {
	return context.WithValue(ctx, exportsKey{}, exports)
}

// environment returns the user's, and then the exports, which so win.
func environment(ctx context.Context) []string {
	env := os.Environ()
	exports, _ := ctx.Value(exportsKey{}).(map[string]string)
	for name, value := range exports {
		env = append(env, name+"="+value)
	}
	return env
}
