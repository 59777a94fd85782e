package main

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestASignalDeliveredTwiceIsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals, second := make(chan os.Signal), make(chan os.Signal, 1)
		go func() { second <- secondSignal(signals, syscall.SIGTERM) }()
		signals <- syscall.SIGTERM
		if synctest.Wait(); len(second) > 0 {
			t.Fatal("its echo counted")
		}
		time.Sleep(time.Second)
		signals <- syscall.SIGTERM
		<-second
	})
}
