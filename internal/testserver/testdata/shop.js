// An ordinary API: users log in for a token that expires, and read their own orders from PostgreSQL through a pool.
import { createHmac, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { json } from 'node:stream/consumers';
import pg from 'pg';
import { serve } from './serve.js';

const { PORT, DATABASE_URL, TOKEN_SECONDS = 900 } = process.env;
const pool = new pg.Pool({ connectionString: DATABASE_URL });
pool.on('error', (error) => console.error('idle connection:', error.message));

const key = randomBytes(32);
const sign = (claims) => `${claims}.${createHmac('sha256', key).update(claims).digest('base64url')}`;

function userOf(request) {
  const token = request.headers.authorization?.replace('Bearer ', '') ?? '';
  const [user, expires] = token.split('.');
  return token === sign(`${user}.${expires}`) && Date.now() < expires ? user : undefined;
}

async function login(request) {
  const { name, password } = await json(request);
  const { rows } = await pool.query(`select id from users where name = $1 and password = sha256(convert_to($2, 'UTF8'))`, [name, password]);
  if (rows.length === 0) return [401, 'wrong name or password'];
  return [200, JSON.stringify({ auth: { token: sign(`${rows[0].id}.${Date.now() + TOKEN_SECONDS * 1000}`) } })];
}

async function orders(request, owner) {
  const user = userOf(request);
  if (user === undefined) return [401, 'log in again'];
  if (user !== owner) return [403, 'not yours'];
  const { rows } = await pool.query('select id, item from orders where user_id = $1', [user]);
  return [200, JSON.stringify(rows)];
}

await pool.query(await readFile(new URL('shop.sql', import.meta.url), 'utf8'));
serve(`127.0.0.1:${PORT}`, async (request) => {
  const owner = request.url.match(/^\/users\/(\d+)\/orders$/)?.[1];
  if (owner) return orders(request, owner);
  if (request.url === '/login') return login(request);
  return request.url === '/healthz' ? [200, 'ok'] : [404, 'no such route'];
});
