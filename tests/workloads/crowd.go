// COUNT goroutines that wait on a channel, one that waits for a mutex, and one that runs.
// usage: crowd COUNT
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
)

//go:noinline
func doze(never chan int) {
	<-never // the line of the sleepers
}

//go:noinline
func takeLock(lock *sync.Mutex) {
	lock.Lock()
}

//go:noinline
func spin() {
	for {
	}
}

func main() {
	var lock sync.Mutex
	never := make(chan int)
	count, _ := strconv.Atoi(os.Args[1])

	lock.Lock()
	for i := 0; i < count; i++ {
		go doze(never)
	}
	go takeLock(&lock)
	fmt.Println("ready")
	spin()
}
