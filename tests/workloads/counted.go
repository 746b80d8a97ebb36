// Makes known numbers of calls while stacks grow. Each line on stdin is a run: 4 new goroutines
// go 500 calls deep, with large frames. It prints "done".
package main

import (
	"bufio"
	"fmt"
	"os"
)

//go:noinline
func countedDescend(levels int) int {
	var frame [600]int
	frame[levels] = levels
	if levels > 1 {
		frame[0] = countedDescend(levels - 1)
	}
	return frame[levels/2] + frame[0]
}

//go:noinline
func work(done chan int) {
	done <- countedDescend(500)
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		done := make(chan int)
		for i := 0; i < 4; i++ {
			go work(done)
		}
		for i := 0; i < 4; i++ {
			<-done
		}
		fmt.Println("done")
	}
}
