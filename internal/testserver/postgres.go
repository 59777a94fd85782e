package testserver

import (
	"path/filepath"
	"syscall"
)

// Postgres runs PostgreSQL on a new, empty cluster. The user postgres needs no password
// for the database postgres, and the server's URL is the connection string for that.
// Each setting is a name=value of postgresql.conf, such as "max_connections=20".
func Postgres(settings ...string) Program {
	server := installed("/usr/lib/postgresql/*/bin/postgres", "postgres")
	args := []string{"-D", "${dir}/data", "-h", "127.0.0.1", "-p", "${port}", "-c", "unix_socket_directories=", "-c", "fsync=off"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return Program{
		name: server, args: args,
		setup: []string{
			filepath.Join(filepath.Dir(server), "initdb"), "--pgdata=${dir}/data",
			"--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync",
		},
		unprivileged: true, // it refuses to run as root
		ready:        "ready to accept connections",
		quit:         syscall.SIGQUIT, // its immediate shutdown: each child has a session of its own, so no group holds them all
		url:          "postgres://postgres@${addr}/postgres?sslmode=disable",
	}
}
