//go:build !linux

package ports

func claim(int) bool { return true }
