package process

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestAvailableMemoryIsTheLeastOfMeminfoAndTheCgroup(t *testing.T) {
	const (
		meminfo = "MemTotal: 8192 kB\nMemAvailable: 4096 kB\n"
		v1      = "memory/memory.limit_in_bytes"
		v2      = "memory.max"
	)
	for name, test := range map[string]struct {
		files map[string]string
		// want is 0 for an error.
		want uint64
	}{
		"no cgroup":        {map[string]string{"meminfo": meminfo}, 4 << 20},
		"v2":               {map[string]string{"meminfo": meminfo, v2: "1048576\n"}, 1 << 20},
		"v2 with no limit": {map[string]string{"meminfo": meminfo, v2: "max\n"}, 4 << 20},
		"v1":               {map[string]string{"meminfo": meminfo, v1: "1048576\n"}, 1 << 20},
		"v1 with no limit": {map[string]string{"meminfo": meminfo, v1: "9223372036854771712\n"}, 4 << 20},
		"no meminfo":       {map[string]string{v2: "1048576\n"}, 0},
		"an old kernel":    {map[string]string{"meminfo": "MemTotal: 8192 kB\n"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			files := fstest.MapFS{}
			for path, text := range test.files {
				files[path] = &fstest.MapFile{Data: []byte(text)}
			}
			dir := t.TempDir()
			if err := os.CopyFS(dir, files); err != nil {
				t.Fatal(err)
			}
			got, err := availableBytes(dir, dir)
			wantErr := test.want == 0
			if got != test.want || (err != nil) != wantErr {
				t.Errorf("got %d and %v, want %d", got, err, test.want)
			}
		})
	}
}
