package ports

import "testing"

func TestAPortIsNotGivenTwiceBeforeItIsBound(t *testing.T) {
	free := func() int {
		port, err := Free()
		if err != nil {
			t.Fatal(err)
		}
		return port
	}
	before := portsTried.Load()
	first := free()
	portsTried.Store(before) // as another process that draws the same order would
	if free() == first {
		t.Errorf("%d was given twice", first)
	}
	for range maxClaims {
		free()
	}
	if len(claims.held) != maxClaims {
		t.Errorf("%d claims are held, want %d", len(claims.held), maxClaims)
	}
}
