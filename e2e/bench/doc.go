// Package bench sets Capsize's speed beside that of Cluster API's own helpers. `make bench` runs it.
package bench
