package refcache

import (
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

type closer struct{ closes atomic.Int32 }

func (c *closer) Close() error {
	c.closes.Add(1)
	return nil
}

func acquire(c *Cache[*closer], key int) *Entry[*closer] {
	e, _ := c.Acquire([]byte(strconv.Itoa(key)), func() (*closer, error) { return new(closer), nil })
	return e
}

func TestEvictionWaitsForUsers(t *testing.T) {
	var c Cache[*closer]
	held, hot := acquire(&c, -1), acquire(&c, -2)
	hot.Release()
	for key := range Capacity {
		acquire(&c, key).Release()
		acquire(&c, -2).Release()
	}
	if held.Value.closes.Load() != 0 || hot.Value.closes.Load() != 0 {
		t.Fatal("a value was closed while it was held, or although it was used often")
	}
	if held.Release(); held.Value.closes.Load() != 1 {
		t.Error("the oldest value was not closed on its release")
	}
	if c.Clear(); hot.Value.closes.Load() != 1 || acquire(&c, -2) == hot {
		t.Error("Clear kept a value")
	}
}

func TestErrorsAreNotKept(t *testing.T) {
	var c Cache[*closer]
	if _, err := c.Acquire([]byte("1"), func() (*closer, error) { return nil, io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the error of create", err)
	}
	if acquire(&c, 1).Value == nil {
		t.Error("the failure was kept")
	}
}

func TestConcurrentUse(t *testing.T) {
	var c Cache[*closer]
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for key := range 3 * Capacity {
				e := acquire(&c, key/2)
				if key%2500 == 0 {
					c.Clear()
				}
				if e.Value.closes.Load() != 0 {
					t.Error("a value is closed while it is held")
				}
				e.Release()
			}
		})
	}
	workers.Wait()
}
