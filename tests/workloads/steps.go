// A goroutine of so few instructions that every one can be checked. It never grows its stack.
package main

import "sort"

var numbers = sort.IntSlice{3, 1, 2, 5, 4}
var sorted sort.Interface = numbers
var sink int

//go:noinline
func leaf(value int) int { return sink + value }

//go:noinline
func recurse(levels int) int {
	if levels == 0 {
		return leaf(levels)
	}
	return recurse(levels-1) + 1
}

//go:noinline
func work() {
	defer func() { sink = recurse(3) }()
	sort.Sort(sorted)
}

func main() {
	go work()
	select {}
}
