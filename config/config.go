// Package config embeds Capsize's default e2e config, provider profiles, known
// issues and pinned versions.
package config

import (
	"embed"
	"io/fs"
)

//go:embed *.yaml profiles pins
var files embed.FS

// Files returns the files of this folder. Which there are may change between releases.
func Files() fs.FS { return files }
