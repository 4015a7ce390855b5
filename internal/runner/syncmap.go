package runner

import "sync"

// A syncMap is a sync.Map with types.
type syncMap[V any] struct{ values sync.Map }

func (m *syncMap[V]) store(key string, value V) { m.values.Store(key, value) }

func (m *syncMap[V]) load(key string) (value V, found bool) {
	stored, found := m.values.Load(key)
	if found {
		value = stored.(V)
	}
	return value, found
}

func (m *syncMap[V]) remove(key string) { m.values.Delete(key) }
