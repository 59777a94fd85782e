#!/usr/bin/env node
// A service with a route for each defence. --bug takes one of them away, as a real incident did.
// incidents/ is the same service in Go.
import http from 'node:http';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import retry from 'async-retry';
import CircuitBreaker from 'opossum';
import pLimit from 'p-limit';
import { flags } from './serve.js';

const { listen, dependency, bug } = flags({ dependency: '', bug: 'none' });
const [timeout, work] = [300, 200];
const full = () => Object.assign(new Error('full'), { status: 503 });

async function get(request, signal, onHeaders = () => {}) {
  const reply = await fetch(dependency, { signal, headers: { 'x-request-id': request.headers['x-request-id'] ?? '' } });
  onHeaders();
  await reply.text();
  if (!reply.ok) throw Object.assign(new Error(`status ${reply.status}`), { wait: 1000 * reply.headers.get('retry-after') });
}

async function call(request) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeout);
  await get(request, abort.signal, () => bug === 'body' && clearTimeout(timer)).finally(() => clearTimeout(timer));
}

function twice(request) {
  let wait = 0;
  const attempt = async () => {
    if (wait > 0 && bug !== 'retry-after') await sleep(wait);
    await call(request);
  };
  return retry(attempt, { retries: 1, minTimeout: 50, randomize: false, onRetry: (error) => (wait = error.wait) });
}

const breaker = new CircuitBreaker(call, { timeout: false, resetTimeout: 500, rollingCountTimeout: 1000, volumeThreshold: 5 });
// Closing it in place of a trial lets every caller through.
if (bug === 'trials') breaker.on('halfOpen', () => breaker.close());

const permits = pLimit(20);
const withPermit = (task) => (permits.activeCount + permits.pendingCount < 20 ? permits(task) : Promise.reject(full()));
let [requests, leaked, first] = [0, 0];

const routes = {
  '/body': call,
  '/trials': (request) => breaker.fire(request),
  '/retry-after': twice,
  '/budget': (request) => (++requests % 10 === 0 || bug === 'budget' ? twice(request) : call(request)),
  '/abandoned': (request, left) => get(request, bug === 'abandoned' ? undefined : left),
  '/work': (request, left) =>
    withPermit(() => sleep(work, null, { signal: left }).catch(() => bug === 'permits' && ++leaked <= 14 && new Promise(() => {}))),
  '/health': async () => bug === 'health' && withPermit(() => {}),
  async '/blip'() {
    const since = Date.now() - (first ??= Date.now());
    if (bug === 'blip' && since > 1600 && since < 2400) throw full();
  },
};

let stopping = false;
const server = http.createServer(async (request, response) => {
  const left = new AbortController();
  response.on('close', () => left.abort());
  await routes[request.url](request, left.signal).catch((error) => (response.statusCode = error.status ?? 502));
  if (stopping) response.setHeader('Connection', 'close');
  response.end();
});
await fetch('data:,'); // its first use takes a while
const [host, port] = listen.split(':');
server.listen({ host, port, backlog: 4096 });

if (bug === 'idle') {
  // This is all that server.close did before Node 19.
  process.on('SIGTERM', () => net.Server.prototype.close.call(server, () => process.exit()));
} else if (bug !== 'cut') {
  process.on('SIGTERM', () => {
    stopping = true;
    server.close(() => process.exit());
  });
}
