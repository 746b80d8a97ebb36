# shellcheck shell=sh
# Each way to allocate, once.

record_heap
