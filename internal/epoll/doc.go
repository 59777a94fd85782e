// Package epoll watches many quiet sockets on Linux, with no goroutine for each.
package epoll
