// Both ends of a gRPC service on grpc-js, which shares no code with Go's. Messages are plain bytes.
// With --listen it serves. With --call it makes each kind of call, and prints all that it saw.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import grpc from '@grpc/grpc-js';

const { values: flags } = parseArgs({ options: { listen: { type: 'string' }, call: { type: 'string' } } });
const limits = { 'grpc.max_receive_message_length': -1 };
const same = (bytes) => bytes;
const method = (name, streams) => ({
  path: `/test.Peer/${name}`, requestStream: streams, responseStream: streams,
  requestSerialize: same, requestDeserialize: same, responseSerialize: same, responseDeserialize: same,
});
const service = { echo: method('Echo', false), fail: method('Fail', false), chat: method('Chat', true), left: method('Left', false) };

function metadata(pairs) {
  const made = new grpc.Metadata();
  for (const [name, value] of pairs) made.add(name, value);
  return made;
}

function serve() {
  let left; // settles once the latest chat's caller has gone
  const server = new grpc.Server(limits);
  server.addService(service, {
    echo(call, done) {
      call.sendMetadata(metadata([['saw', JSON.stringify(call.metadata.toJSON())], ['has-deadline', String(call.getDeadline() !== Infinity)]]));
      done(null, call.request, metadata([['sum-bin', Buffer.from([0, 255])], ['twice', 'a'], ['twice', 'b']]));
    },
    fail: (_, done) => done({ code: grpc.status.NOT_FOUND, details: 'no such thing: é%', metadata: metadata([['why', 'gone']]) }),
    chat(call) {
      left = once(call, 'cancelled');
      call.on('data', (message) => call.write(message));
    },
    left: (_, done) => left.then(() => done(null, Buffer.from('the server saw it leave'))),
  });
  server.bindAsync(flags.listen, grpc.ServerCredentials.createInsecure(), (err) => { if (err) throw err; });
}

const show = (what, seen) => console.log(what, JSON.stringify(seen));
const undated = (headers) => ({ ...headers.toJSON(), date: undefined });
const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');

function watch(name, call) {
  call.on('metadata', (headers) => show(`${name} headers`, undated(headers)));
  call.on('error', () => {});
  return new Promise((resolve) => call.on('status', (status) => resolve(show(`${name} status`, [status.code, undated(status.metadata)]))));
}

async function callAll() {
  const client = new (grpc.makeGenericClientConstructor(service))(flags.call, grpc.credentials.createInsecure(), limits);
  const sent = metadata([['key-bin', Buffer.from([1, 254])], ['twice', '1'], ['twice', '2'], ['long', 'x'.repeat(20000)]]);
  for (const message of [Buffer.alloc(0), randomBytes(10_000_000)]) {
    await watch('echo', client.echo(message, sent, { deadline: Date.now() + 60_000 }, (err, reply) => {
      show('echo', err?.message ?? [reply.length, digest(reply) === digest(message)]);
    }));
  }
  await watch('fail', client.fail(Buffer.alloc(0), (err) => show('fail', err.details)));

  const chat = client.chat();
  const ended = watch('chat', chat);
  for (const word of ['one', 'two']) {
    chat.write(Buffer.from(word));
    show('chat', String((await once(chat, 'data'))[0]));
  }
  chat.cancel();
  await ended;
  await watch('left', client.left(Buffer.alloc(0), { deadline: Date.now() + 20_000 }, (err, reply) => show('left', err?.message ?? String(reply))));
  client.close();
}

if (flags.listen) serve(); else await callAll();
