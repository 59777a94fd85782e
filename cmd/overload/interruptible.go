package main

import "context"

// unlessInterrupted leaves read behind at a signal: a large file takes seconds, and a pipe may never end.
// It is for work that has nothing to undo, since the process then exits.
func unlessInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var result, nothing T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nothing, ctx.Err()
	}
}
