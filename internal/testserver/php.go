package testserver

import (
	"fmt"
	"path/filepath"
	"syscall"
	"time"
)

// PHP runs php-fpm with a script that sleeps, for [NginxFastCGI] to stand in front of. Its queue is
// the backlog of its Unix socket, where Linux holds one more than it is asked to, and somaxconn at most.
func PHP(workers, backlog int, serviceTime time.Duration) Program {
	return Program{
		name: installed("/usr/sbin/php-fpm*", "php-fpm"),
		args: []string{"--nodaemonize", "--force-stderr", "--no-php-ini", "--fpm-config", "${dir}/config"},
		files: map[string]string{
			"config": fmt.Sprintf(`
[global]
error_log = /dev/null
[service]
listen = ${addr}
listen.backlog = %d
pm = static
pm.max_children = %d
`, backlog, workers),
			"index.php": fmt.Sprintf("<?php usleep(%d); echo 'ok';", serviceTime.Microseconds()),
		},
		unixSocket:   true,
		unprivileged: true,
		ready:        "ready to handle connections",
		quit:         syscall.SIGTERM,
	}
}

// NginxFastCGI passes every request to the [PHP] at that address, and answers 502 while its backlog is full.
func NginxFastCGI(socket string) Program {
	return Nginx(fmt.Sprintf(`
	server {
		listen ${addr} backlog=4096;
		location / {
			fastcgi_pass unix:%s;
			fastcgi_param REQUEST_METHOD $request_method;
			fastcgi_param SCRIPT_FILENAME %s;
		}
	}`, socket, filepath.Join(filepath.Dir(socket), "index.php")))
}
