// Makes one query for each request, through the pool of node-postgres. That pool lets
// any number wait for a connection, so a --queue that is not negative adds the limit.
import pg from 'pg';
import { flags, serve } from '../../../internal/testserver/testdata/serve.js';

const options = flags({ database: '', workers: 1, queue: -1, 'service-time': 10 });
const pool = new pg.Pool({ connectionString: options.database, max: options.workers });
let held = 0;

serve(options.listen, async () => {
  if (options.queue >= 0 && held >= options.workers + options.queue) return [503, 'full'];
  held++;
  await pool.query('select pg_sleep($1)', [options['service-time'] / 1000]).finally(() => held--);
  return [200, 'ok'];
});
