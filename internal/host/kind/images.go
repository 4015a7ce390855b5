package kind

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

// getImages fails at once on an image that is missing, which CAPD would only retry.
func (c *cluster) getImages(ctx context.Context) error {
	for _, image := range c.Pull {
		if _, err := c.Engine.Run(ctx, "image", "inspect", image); err == nil {
			continue
		}
		args := []string{"pull", "--quiet", image}
		if archive, ok := c.Images.Archives[image]; ok {
			args = []string{"load", "--quiet", "--input", archive}
		}
		if _, err := c.Engine.Run(ctx, args...); err != nil {
			return fmt.Errorf("the image %s is missing; with no registry, `make offline-images` builds it: %w",
				image, err)
		}
	}
	return nil
}

func (c *cluster) loadImages(ctx context.Context) error {
	for _, image := range c.Load {
		archive, err := c.archiveOf(ctx, image.Name)
		if err != nil {
			if image.LoadBehavior == "tryLoad" {
				continue
			}
			return fmt.Errorf("the image %s is missing: %w", image.Name, err)
		}
		if err := c.loadArchive(ctx, image.Name, archive); err != nil {
			return err
		}
	}
	return nil
}

// archiveOf returns a file that holds an image. One that comes from the engine lasts until the next call.
func (c *cluster) archiveOf(ctx context.Context, image string) (string, error) {
	if archive, ok := c.Images.Archives[image]; ok {
		return archive, nil
	}
	archive := filepath.Join(c.Dir, "saved.tar")
	_, err := c.Engine.Run(ctx, "save", "--output", archive, image)
	return archive, err
}

func (c *cluster) loadArchive(ctx context.Context, image, archive string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	err = c.interruptibly(ctx, func() error { return nodeutils.LoadImageArchive(c.node, file) })
	if err != nil {
		return fmt.Errorf("loading %s: %w", image, err)
	}
	return nil
}
