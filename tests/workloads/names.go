// Methods, closures and inlining in Go. Runs for a second.
package main

import "time"

type counter struct{ value uint64 }

func mix(value uint64) uint64 {
	return value*0x9e3779b97f4a7c15 ^ value>>13
}

//go:noinline
func (c *counter) spin(n int) {
	for i := 0; i < n; i++ {
		c.value = mix(c.value + 1)
	}
}

//go:noinline
func repeat[T any](step func(T), argument T) {
	step(argument)
}

func main() {
	var c counter
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		repeat(func(n int) { c.spin(n) }, 100000)
	}
}
