package testserver

import "fmt"

// Nginx runs nginx with that text as the inside of its http block, where a server has `listen ${addr};`.
func Nginx(http string) Program {
	return Program{name: "nginx", args: []string{"-p", "${dir}", "-e", "stderr", "-c", "${dir}/config"}, files: map[string]string{"config": `
daemon off;
master_process off;
pid ${dir}/pid;
error_log stderr crit;
events { worker_connections 8192; }
http {
	access_log off;
	keepalive_requests 100000000;
	client_body_temp_path ${dir}/body;
	proxy_temp_path ${dir}/proxy;
	fastcgi_temp_path ${dir}/fastcgi;
	uwsgi_temp_path ${dir}/uwsgi;
	scgi_temp_path ${dir}/scgi;
` + http + "\n}\n"}}
}

// NginxLimitConn lets that many requests at once through to upstream (host:port), and answers the rest with 503.
func NginxLimitConn(upstream string, limit int) Program {
	return Nginx(fmt.Sprintf(`
	limit_conn_zone $server_port zone=all:1m;
	upstream service { server %s; keepalive 64; }
	server {
		listen ${addr} backlog=4096;
		location / {
			limit_conn all %d;
			proxy_pass http://service;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
		}
	}`, upstream, limit))
}
