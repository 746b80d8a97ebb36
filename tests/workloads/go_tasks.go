// Parks goroutines in known ways, and prints "ready".
//
//	still    one for each kind of wait, labelled with its name, and then nothing runs. It first
//	         prints their stacks as the runtime tells them
//	moving   some that never rest go down two chains of calls whose frames are alike, each under its
//	         label, while their stacks grow and the collector shrinks them
//	crowd N  that many wait for ever, a quarter of them for a lock, and one in their midst handles
//	         requests. It prints when each of its slow calls began and ended, in Unix nanoseconds
//
// usage: go_tasks MODE [N]
package main

import (
	"context"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	held    sync.Mutex
	written sync.RWMutex
	never   = make(chan int)
)

func label(pairs ...string) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(pairs...)))
}

func inlined() { <-never }

//go:noinline
func descend(levels int, leaf func()) {
	if levels == 0 {
		leaf()
	} else {
		descend(levels-1, leaf)
	}
}

func manyLabels() {
	pairs := []string{"job", "labels", "long", strings.Repeat("x", 300), "state", "mine"}
	for i := 0; i < 20; i++ {
		pairs = append(pairs, fmt.Sprint("key", i), fmt.Sprint("value", i))
	}
	label(pairs...)
	<-never
}

func printStacks() {
	records := make([]runtime.StackRecord, 100)
	count, _ := runtime.GoroutineProfile(records)
	for _, record := range records[:count] {
		for frames, more := runtime.CallersFrames(record.Stack()), true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			fmt.Printf("%s %s:%d\t", frame.Function, frame.File, frame.Line)
		}
		fmt.Println()
	}
}

func still() {
	var group sync.WaitGroup
	var mutex sync.Mutex
	pipe, end, _ := os.Pipe()
	defer end.Close()
	group.Add(1)
	for job, wait := range map[string]func(){
		"mutex":   func() { held.Lock() },
		"reader":  func() { written.RLock() },
		"writer":  func() { written.Lock() },
		"pipe":    func() { pipe.Read(make([]byte, 1)) },
		"timer":   func() { time.Sleep(time.Hour) },
		"channel": func() { inlined() },
		"group":   func() { group.Wait() },
		"cond":    func() { mutex.Lock(); sync.NewCond(&mutex).Wait() },
		"thread":  func() { runtime.LockOSThread(); <-never },
		"panic":   func() { defer func() { <-never }(); var none *int; *none = 1 },
		"deep":    func() { descend(3000, inlined) },
		"labels":  func() { manyLabels() },
	} {
		go func(job string, wait func()) { label("job", job); wait() }(job, wait)
	}
	runtime.SetFinalizer(new([64]byte), func(*[64]byte) { label("job", "finalizer"); <-never })
	runtime.GC()
	time.Sleep(100 * time.Millisecond)
	printStacks()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

//go:noinline
func left(levels int) {
	if levels == 0 {
		runtime.Gosched()
	} else {
		left(levels - 1)
	}
}

//go:noinline
func right(levels int) {
	if levels == 0 {
		runtime.Gosched()
	} else {
		right(levels - 1)
	}
}

// Each ends after a while, so that another gets its place and its stack.
func move(random *rand.Rand) {
	label("job", "left")
	for i := 0; i < 50; i++ {
		left(random.Intn(20))
	}
	label("job", "right")
	right(500)
	for i := 0; i < 50; i++ {
		right(random.Intn(20))
	}
	go move(random)
}

func moving() {
	debug.SetGCPercent(5)
	for i := int64(0); i < 4; i++ {
		go move(rand.New(rand.NewSource(i)))
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

//go:noinline
func slowCall() { time.Sleep(150 * time.Millisecond) }

func handle() {
	for {
		start := time.Now()
		slowCall()
		fmt.Println(start.UnixNano(), time.Now().UnixNano())
		time.Sleep(50 * time.Millisecond)
	}
}

func idle()    { <-never }
func starved() { held.Lock() }

func crowd(count int) {
	debug.SetGCPercent(-1)
	ready := make(chan int)
	for i := 0; i < count; i++ {
		if i == count/2 {
			go func() { <-ready; handle() }()
		}
		if i < count/4 {
			go starved()
		} else {
			go idle()
		}
		if i%100 == 0 {
			runtime.Gosched()
		}
	}
	fmt.Println("ready")
	close(ready)
	time.Sleep(time.Hour)
}

func main() {
	held.Lock()
	written.Lock()
	switch os.Args[1] {
	case "still":
		still()
	case "moving":
		moving()
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		crowd(count)
	}
}
