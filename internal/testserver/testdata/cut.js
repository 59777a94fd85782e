// Asks the echo server at STORE_URL for each request, on one connection.
// It reconnects if that is lost while idle, and dies if it is lost in a call.
import http from 'node:http';
import net from 'node:net';

const { hostname, port } = new URL(process.env.STORE_URL);
const waiting = [];
let store;

function connect() {
  const socket = net.connect(port, hostname, () => { store = socket; });
  socket.on('data', (data) => waiting.splice(0, String(data).split('\n').length - 1).forEach((response) => response.end('ok')));
  socket.on('error', () => {});
  socket.on('close', () => {
    if (waiting.length > 0) process.exit(1);
    store = undefined;
    setTimeout(connect, 50);
  });
}

connect();
http.createServer((request, response) => {
  if (!store) return response.writeHead(503).end();
  waiting.push(response);
  store.write('is this in stock?\n');
}).listen(process.argv[2], '127.0.0.1');
