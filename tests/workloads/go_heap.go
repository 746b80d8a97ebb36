// Allocates as it is told. Each line of input is a command and a number, and is answered with the
// bytes that rememberSession holds.
package main

import (
	"bufio"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

const megabyte = 1 << 20

// Pointers make a collection slow, and Go keeps all that is allocated during one.
type session struct {
	next  *session
	links [31]*session
}

const sessionSize = 256

var (
	sessions *session
	held     int
	garbage  []byte
	cache    [][]byte
	kept     []any
)

//go:noinline
func rememberSession() {
	s := &session{next: sessions}
	for i := range s.links {
		s.links[i] = sessions
	}
	sessions = s
	held += sessionSize
}

//go:noinline
func parseRequest() { garbage = make([]byte, 512) }

//go:noinline
func renderReply() { garbage = make([]byte, 256) }

func serve(megabytes int) {
	for i := 0; i < megabytes*megabyte/sessionSize; i++ {
		parseRequest()
		rememberSession()
		renderReply()
	}
}

//go:noinline
func fillCache(megabytes int) {
	for i := 0; i < megabytes*megabyte/4096; i++ {
		cache = append(cache, make([]byte, 4096))
	}
}

//go:noinline
func churn(megabytes int) {
	for i := 0; i < megabytes*megabyte/4096; i++ {
		garbage = make([]byte, 4096)
	}
}

func innermost(size int) []byte { return make([]byte, size) }
func inner(size int) []byte     { return innermost(size) }
func again(depth, size int)     { recurse(depth-1, size) }

//go:noinline
func recurse(depth, size int) {
	if depth > 0 {
		again(depth, size)
		return
	}
	kept = append(kept, inner(size))
}

type maker struct{ size, spare int }

//go:noinline
func (m maker) make() { kept = append(kept, strings.Repeat("x", m.size)) }

//go:noinline
func generic[T any](count int) {
	table := map[int]T{}
	for i := 0; i < count; i++ {
		var value T
		table[i] = value
	}
	kept = append(kept, table)
}

var wrapped interface{ make() } = &maker{size: 8 * megabyte}

// Each allocation is so large that it is sampled.
func shapes(done chan bool) {
	recurse(0, 8*megabyte)
	recurse(3, 9*megabyte)
	recurse(200, 10*megabyte)
	wrapped.make()
	generic[[64]byte](100000)
	done <- true
}

// Each path through these two is a stack of its own.
//
//go:noinline
func left(path, depth int) { branch(path, depth) }

//go:noinline
func right(path, depth int) { branch(path, depth) }

func branch(path, depth int) {
	switch {
	case depth == 0:
		cache = append(cache, make([]byte, 64))
	case path&1 == 0:
		left(path>>1, depth-1)
	default:
		right(path>>1, depth-1)
	}
}

func spread(count int) {
	for path := 0; path < count; path++ {
		branch(path, bits.Len(uint(count)))
	}
}

func obey(command string, number int) {
	switch command {
	case "rate":
		runtime.MemProfileRate = number
	case "serve":
		serve(number)
	case "fill":
		fillCache(number)
	case "drop":
		cache = nil
	case "churn":
		churn(number)
	case "spread":
		spread(number)
	case "shapes":
		done := make(chan bool)
		go shapes(done)
		<-done
	case "collect":
		runtime.GC()
	case "sleep":
		time.Sleep(time.Duration(number) * time.Millisecond)
	case "exec":
		syscall.Exec(os.Args[0], os.Args, []string{"OWES_ANSWER=1"})
	case "profile":
		// What /debug/pprof/heap serves.
		file, _ := os.Create(os.Args[1])
		pprof.Lookup("heap").WriteTo(file, 0)
		file.Close()
	}
}

func main() {
	if os.Getenv("OWES_ANSWER") != "" {
		fmt.Println(held)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var command string
		var number int
		fmt.Sscan(lines.Text(), &command, &number)
		obey(command, number)
		fmt.Println(held)
	}
}
