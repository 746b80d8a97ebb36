// Spins in C under a label and in Go that C calls, while a thread of C's own spins after one call
// of Go, which leaves a label behind. As a library, its host calls Run.
// usage: go_cgo MILLISECONDS
package main

/*
#include <pthread.h>

extern void backInGo(void), visit(void);

__attribute__((noinline)) static void spin_in_c(void) { for (volatile int i = 0; i < 300000; i++); }
static void call_back(void) { spin_in_c(); backInGo(); spin_in_c(); }
static void *stranger(void *unused) { for (visit();;) spin_in_c(); }
static void start_stranger(void) { pthread_t thread; pthread_create(&thread, 0, stranger, 0); }
*/
import "C"

import (
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"strconv"
	"time"
)

var sink uint64

func label(job string) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("job", job)))
}

func mix(value uint64) uint64 {
	return value*0x9e3779b97f4a7c15 ^ value>>13
}

//export backInGo
func backInGo() {
	for i := 0; i < 300000; i++ {
		sink = mix(sink + 1)
	}
}

//export visit
func visit() {
	label("visit")
}

//export Run
func Run(ms C.int) {
	C.start_stranger()
	label("cgo")
	fmt.Println("ready")
	for start := time.Now(); time.Since(start) < time.Duration(ms)*time.Millisecond; {
		C.call_back()
	}
}

func main() {
	ms, _ := strconv.Atoi(os.Args[1])
	Run(C.int(ms))
}
