// Does each named job in a goroutine of its own, under labels that tell what the stack must be.
// usage: go_labels MILLISECONDS JOB...
package main

import (
	"context"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// Libraries for goroutine-local storage put their own objects there.
//
//go:linkname setLabels runtime/pprof.runtime_setProfLabel
func setLabels(labels unsafe.Pointer)

var sink uint64

//go:noinline
func spin() {
	value := sink
	for i := 0; i < 20000; i++ {
		value = value*31 + 7
	}
	sink = value
}

func label(pairs ...string) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(pairs...)))
}

//go:noinline
func even() { spin() }

//go:noinline
func odd() { spin() }

// Each set is garbage a moment later, and the next ones get its memory.
func requests() {
	for id := 0; ; id++ {
		label("id", strconv.Itoa(id), "again", strconv.Itoa(id))
		if id%2 == 0 {
			even()
		} else {
			odd()
		}
		if id%101 == 0 {
			runtime.GC()
		}
	}
}

func unlabelled() {
	for {
		spin()
	}
}

// A buffer of this size is filled on the thread's own stack.
func systemStack() {
	label("job", "systemStack")
	for buffer := make([]byte, 4096); ; {
		runtime.Stack(buffer, false)
	}
}

//go:noinline
func descend(levels int) int {
	if levels == 0 {
		return 0
	}
	return descend(levels-1) + 1
}

// Each goroutine starts with a small stack, which the runtime moves several times.
func growth() {
	label("job", "growth")
	for done := make(chan int); ; <-done {
		go func() { done <- descend(500) }()
	}
}

//go:noinline
func fetch(pointer *int) int { return *pointer }

// The fault is at a function's first instruction, so the byte before it is another function's.
func faults() {
	defer func() {
		label("job", "faults")
		for {
			spin()
		}
	}()
	fetch(nil)
}

func systemCalls() {
	label("job", "systemCalls")
	zeros, _ := syscall.Open("/dev/zero", syscall.O_RDONLY, 0)
	for buffer := make([]byte, 1<<20); ; {
		syscall.Read(zeros, buffer)
	}
}

func blocked() {
	label("job", "blocked")
	var pipe [2]int
	syscall.Pipe(pipe[:])
	syscall.Read(pipe[0], make([]byte, 1))
}

func naps() {
	label("job", "naps")
	for {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 20e6}, nil)
	}
}

// At 9, 14 and 27 a map grows, and it can stay half moved.
func counts() {
	for {
		for _, count := range []int{1, 8, 9, 14, 27, 28, 32, 33} {
			var pairs []string
			for i := 0; i < count; i++ {
				pairs = append(pairs, fmt.Sprint("k", i), fmt.Sprint(count, "/", i))
			}
			label(pairs...)
			even()
		}
	}
}

func texts() {
	var large []string
	for i := 0; i < 20; i++ {
		large = append(large, fmt.Sprint("large", i), strings.Repeat("x", 200))
	}
	for {
		label("fits", strings.Repeat("f", 256), "long", "x"+strings.Repeat("é", 1000),
			strings.Repeat("k", 300), "v", "bytes", "a\x00b\xffc", "empty", "", "", "nameless")
		even()
		label(large...)
		odd()
	}
}

const dots64 = "................................................................"
const dots1k = dots64 + dots64 + dots64 + dots64 + dots64 + dots64 + dots64 + dots64 +
	dots64 + dots64 + dots64 + dots64 + dots64 + dots64 + dots64 + dots64
const padding = dots1k + dots1k + dots1k + dots1k

// The runtime copies only a constant's address, so its page need not be in memory.
func constant() {
	const text = padding + "unread" + padding
	value := text[len(padding):][:len("unread")]
	label("job", value)
	page := *(*uintptr)(unsafe.Pointer(&value)) &^ 4095
	for {
		syscall.RawSyscall(syscall.SYS_MADVISE, page, 4096, syscall.MADV_DONTNEED)
		spin()
	}
}

// Words that point at each other, at texts and at nothing, and small numbers.
func impostor() {
	random := rand.New(rand.NewSource(1))
	words := make([]uintptr, 4096)
	for {
		for i := range words {
			near := uintptr(unsafe.Pointer(&words[random.Intn(len(words))]))
			choices := [...]uintptr{near, near, uintptr(random.Intn(5)), 0, uintptr(random.Uint64())}
			words[i] = choices[random.Intn(len(choices))]
		}
		for i := 0; i < 100; i++ {
			setLabels(unsafe.Pointer(&words[random.Intn(len(words))]))
			spin()
		}
	}
}

func main() {
	jobs := map[string]func(){
		"requests": requests, "unlabelled": unlabelled, "systemStack": systemStack,
		"systemCalls": systemCalls, "blocked": blocked, "naps": naps, "counts": counts,
		"texts": texts, "faults": faults, "constant": constant, "growth": growth, "impostor": impostor,
	}
	ms, _ := strconv.Atoi(os.Args[1])
	for _, name := range os.Args[2:] {
		go jobs[name]()
	}
	time.Sleep(10 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Duration(ms) * time.Millisecond)
}
