package testserver

// Command is a program that a test runs by itself, such as a client, to give to [Require].
func Command(name string) Program { return Program{name: name} }
