// A sound service, or one with the single fault that FAULT names. ci/audit/service is its twin in Go.
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import retry from 'async-retry';
import pLimit from 'p-limit';

const { FAULT: fault, PORT: port, STOCK_URL: stock } = process.env;
const workers = 4, slots = 12, serviceTime = 80;

// The call's timeout starts once it has connected, so that each of the two can be left out alone.
function callStock(attempt = 1) {
  return new Promise((resolve, reject) => {
    let timer;
    const giveUpAfter = (ms, unless) => {
      clearTimeout(timer);
      if (fault !== unless) timer = setTimeout(() => call.destroy(new Error('timed out')), ms);
    };
    const call = http.get(stock, { agent: false }, (reply) => {
      reply.on('end', () => resolve(reply.statusCode)).resume();
      if (fault !== 'survival_of_cuts') reply.on('error', reject);
    });
    giveUpAfter(300, 'connect_timeout');
    call.on('socket', (socket) => socket.on('connect', () => giveUpAfter(600, 'response_timeout')));
    call.on('close', () => clearTimeout(timer));
    call.on('error', (error) => {
      if (fault === 'survival' && error.code === 'ECONNREFUSED') throw error;
      const again = fault === 'retries_of_resets' && error.code === 'ECONNRESET' || fault === 'retries_of_timeouts' && error.message === 'timed out';
      if (again && attempt < 6) resolve(callStock(attempt + 1));
      else reject(error);
    });
  });
}

async function order() {
  await sleep(serviceTime);
  await retry(async (bail) => {
    const status = await callStock().catch(bail);
    if (status >= 500) throw new Error(`stock answered ${status}`);
  }, { retries: fault === 'retries' ? 5 : 2, minTimeout: fault === 'retries_at_once' ? 0 : 30 });
}

function pool() {
  const limit = pLimit(workers);
  let held = 0, rejected = 0, lastRejection = 0;
  return async (res, work) => {
    const sinceFull = Date.now() - lastRejection;
    if (fault === 'recovery' && rejected > 400 && sinceFull > 1000) return 503;
    if (held >= workers + slots && fault !== 'bounded') {
      rejected++;
      lastRejection = Date.now();
      if (fault === 'fast_rejections') await sleep(300);
      return 503;
    }
    held++;
    const status = await limit(async () => {
      if (fault === 'goodput' && rejected > 200 && sinceFull < 200) await sleep(serviceTime);
      await work();
    }).then(() => 200, (error) => {
      if (fault === 'survival_of_errors' && error.message.startsWith('stock answered')) limit(() => new Promise(() => {}));
      return 502;
    });
    if (fault !== 'leaks' || !res.destroyed) held--;
    return status;
  };
}

const orders = pool(), lists = fault === 'isolation' ? orders : pool();
const server = http.createServer(async (req, res) => {
  const status = req.url === '/orders' ? await orders(res, order) : req.url === '/list' ? await lists(res, () => {}) : 404;
  res.writeHead(status, server.listening ? {} : { Connection: 'close' }).end();
}).listen(port, '127.0.0.1');

if (fault !== 'graceful_stop') process.on('SIGTERM', () => server.close());
