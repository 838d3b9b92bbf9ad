import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { folder, open, remote } from '../store/rig.js';

const sockets = (dir) => readdirSync(dir).filter((name) => name.startsWith('lock-'));

t.test('a holder keeps others out, also when stopped, and not once killed', async (t) => {
  const dir = folder(t);
  const holder = remote(t);
  await holder.call('open', dir);
  const refusal = {
    name: 'UserError',
    message: `the state folder ${dir} is in use by another remedyd (pid ${holder.pid})`,
  };
  await t.rejects(open(t, dir), refusal);
  holder.child.kill('SIGSTOP');
  await t.rejects(open(t, dir), refusal);
  holder.child.kill('SIGCONT');
  t.equal(await holder.call('sync'), true, 'callers that hung up do it no harm');
  await holder.kill();

  const store = await open(t, dir);
  t.equal(sockets(dir).length, 1, 'the stale socket is gone');
  await store.close();
  t.strictSame(sockets(dir), []);
});

t.test('of several processes that start together, exactly one wins', async (t) => {
  const contenders = Array.from({ length: 4 }, () => remote(t));
  await Promise.all(contenders.map((contender) => contender.call('ready')));
  for (let round = 0; round < 10; round++) {
    const dir = folder(t);
    const results = await Promise.allSettled(contenders.map((contender) => contender.call('open', dir)));
    const winners = contenders.filter((_, index) => results[index].status === 'fulfilled');
    t.equal(winners.length, 1);
    for (const { reason } of results) if (reason) t.match(reason.message, /in use by another remedyd/);
    await winners[0].call('close');
  }
});

t.test('a folder whose path is too long for a socket', async (t) => {
  const dir = join(folder(t), 'long'.repeat(40));
  if (process.platform !== 'linux') return t.rejects(open(t, dir), { message: /too long to hold its lock/ });
  const store = await open(t, dir);
  await t.rejects(open(t, dir), { message: /in use/ });
  await store.close();
  t.strictSame(sockets(dir), []);
  t.equal((await open(t, dir)).epoch, store.epoch);
});
