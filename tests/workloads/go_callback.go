// Parks two goroutines for ever in Go that C has called: main, and that of a thread of C's own.
package main

/*
#include <pthread.h>

extern void park(void);

static void *stranger(void *unused) { park(); return unused; }
static void call_back(void) { pthread_t thread; pthread_create(&thread, 0, stranger, 0); park(); }
*/
import "C"

import (
	"fmt"
	"sync/atomic"
	"time"
)

var arrived int32

//export park
func park() {
	if atomic.AddInt32(&arrived, 1) == 2 {
		fmt.Println("ready")
	}
	time.Sleep(time.Hour)
}

func main() { C.call_back() }
