// Three known chains with inlined, generic and method frames, each under labels of its own, in
// shares of 3:2:1. It prints its own account of each chain, and "ready". PROFILE is for Go's own.
// usage: go_chains MILLISECONDS [PROFILE]
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"
)

type counter struct{ value uint64 }

var isTelling = true

//go:noinline
func tell() {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		fmt.Printf("%s %s:%d\t", frame.Function, frame.File, frame.Line)
	}
	fmt.Println()
}

func mix(value uint64) uint64 {
	return value*0x9e3779b97f4a7c15 ^ value>>13
}

//go:noinline
func (c *counter) spin(rounds int) {
	if isTelling {
		tell()
	}
	value := c.value
	for i := 0; i < rounds*100000; i++ {
		value = mix(value + 1)
	}
	c.value = value
}

func inner(c *counter, rounds int) {
	c.spin(rounds)
}

func outer(c *counter, rounds int) {
	inner(c, rounds)
}

//go:noinline
func repeat[T any](c *counter, _ T) {
	inner(c, 2)
}

//go:noinline
func parse(c *counter) {
	outer(c, 3)
}

//go:noinline
func render(c *counter) {
	repeat(c, 0)
}

//go:noinline
func store(c *counter) {
	c.spin(1)
}

//go:noinline
func serve(c *counter, routes []context.Context) {
	pprof.SetGoroutineLabels(routes[0])
	parse(c)
	pprof.SetGoroutineLabels(routes[1])
	render(c)
	pprof.SetGoroutineLabels(routes[2])
	store(c)
}

func main() {
	ms, _ := strconv.Atoi(os.Args[1])
	if len(os.Args) > 2 {
		file, _ := os.Create(os.Args[2])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	var c counter
	var routes []context.Context
	for _, route := range []string{"parse", "render", "store"} {
		labels := pprof.Labels("route", route, "city", "Zürich")
		routes = append(routes, pprof.WithLabels(context.Background(), labels))
	}
	for start := time.Now(); time.Since(start) < time.Duration(ms)*time.Millisecond; {
		serve(&c, routes)
		if isTelling {
			fmt.Println("ready")
		}
		isTelling = false
	}
}
