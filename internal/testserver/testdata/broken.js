// Calls STOCK_URL for each request, and is sound when that refuses or answers with an error.
// It tries ten times if the connection breaks, and dies if a body is cut.
import http from 'node:http';

function call(response, attempt) {
  http.get(process.env.STOCK_URL, (reply) => {
    let body = '';
    reply.on('data', (data) => { body += data; });
    reply.on('close', () => {
      if (reply.statusCode === 200) response.end(`${JSON.parse(body)} in stock`);
      else response.writeHead(502).end();
    });
  }).on('error', (error) => {
    if (error.code === 'ECONNRESET' && attempt < 10) call(response, attempt + 1);
    else response.writeHead(502).end();
  });
}

http.createServer((request, response) => call(response, 1)).listen(process.argv[2], '127.0.0.1');
