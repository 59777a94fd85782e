// Computes for each request. With a negative --queue it does so in the handler, and has no limit.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { flags, serve } from '../../../internal/testserver/testdata/serve.js';

const options = flags({ queue: -1, 'service-time': 10 });

// burn does a fixed amount of work. A loop that watched the clock would do less while it was kept from a core.
function burn(steps) {
  let x = 1;
  for (let i = 0; i < steps; i++) x = (Math.imul(x, x) + 3) | 0;
  return String(x);
}

// Other work can only slow a try down, so the best of many counts.
const trySteps = 200_000;
const tries = Array.from({ length: 200 }, () => {
  const begun = performance.now();
  burn(trySteps);
  return performance.now() - begun;
});
const steps = Math.round((trySteps * options['service-time']) / Math.min(...tries));

// Node accepts one connection in each turn of its event loop. With a whole job in a
// turn, newcomers would queue in the kernel, before the limit; so a job takes many turns.
const turns = 10;

async function job() {
  let body;
  for (let turn = 0; turn < turns; turn++) {
    await nextTurn();
    body = burn(Math.round(steps / turns));
  }
  return body;
}

let held = 0;
let last = Promise.resolve();

serve(options.listen, async () => {
  if (options.queue < 0) return [200, burn(steps)];
  if (held > options.queue) return [503, 'full'];
  held++;
  last = last.then(job);
  const body = await last;
  held--;
  return [200, body];
});
