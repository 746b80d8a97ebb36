// Keeps goroutines busy with growing stacks, allocation and the clock.
// usage: goroutines MILLISECONDS
package main

import (
	"os"
	"strconv"
	"sync"
	"time"
)

var kept [2][]byte

//go:noinline
func spin(worker int) (sum int) {
	for i := 0; i < 20000; i++ {
		sum += i * i % 7
	}
	kept[worker] = make([]byte, 10000)
	return sum
}

//go:noinline
func descend(worker, levels int) int {
	if levels == 0 {
		return spin(worker)
	}
	return descend(worker, levels-1) + 1
}

func work(worker int, done *sync.WaitGroup) {
	for i := 0; i < 50; i++ {
		descend(worker, 100)
		time.Now()
	}
	done.Done()
}

func main() {
	ms, _ := strconv.Atoi(os.Args[1])
	for start := time.Now(); time.Since(start) < time.Duration(ms)*time.Millisecond; {
		var done sync.WaitGroup
		done.Add(2)
		go work(0, &done)
		go work(1, &done)
		done.Wait()
	}
}
