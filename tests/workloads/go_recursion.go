// Recurses 8,192 deep in one new goroutine after another, so that stacks also grow at that depth.
package main

var sink int

//go:noinline
func leaf() {
	for i := 0; i < 500000; i++ {
		sink += i
	}
}

//go:noinline
func descend(depth int) {
	if depth == 0 {
		leaf()
	} else {
		descend(depth - 1)
	}
}

//go:noinline
func job(done chan bool) {
	descend(8192)
	done <- true
}

func main() {
	done := make(chan bool)
	for i := 0; i < 600; i++ {
		go job(done)
		<-done
	}
}
