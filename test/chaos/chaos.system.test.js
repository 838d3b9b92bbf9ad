import t from 'tap';
import { breachesIn, debtsIn } from './judge.js';
import { reportOf } from './report.js';
import { runChaos } from './run.js';

t.test('eight kills, a crash of NATS and a lost node break no guarantee', async (t) => {
  // The plan of this seed has eight different stages.
  const result = await runChaos(t, { seed: 13, kills: 8 });
  if (!result) return;
  t.strictSame(result.faults, [], 'no fault', { saw: reportOf(result), log: result.log.slice(-40) });
  t.ok(result.killer.shimKills.attended + result.killer.shimKills.alone > 0, 'the shim was killed too');
  t.equal(result.outages.length, 2);
  t.equal(result.seen.tickets.length, 8);
  t.ok(result.seen.counted > 0 && result.seen.starts > 6, 'diagnoses came and children were restarted');
});

t.test('the judge names each broken guarantee', async (t) => {
  const page = (target) => ({ incident: { target }, reasons: ['cap-reached'] });
  const pages = [page('looper'), page('ticket-1')];
  const cap = { max: 2, windowMs: 60_000 };
  const sound = {
    caps: { looper: { ...cap, line: 'start', lasting: true }, api: { ...cap, line: 'stop' } },
    attempts: { looper: [0, 100, 2000, 17_000], api: [0, 100, 60_000] },
    orderlyStops: 0,
    twins: [],
    children: [{ name: 'batch', state: 'running' }],
    counted: 5,
    tallied: 5,
    tickets: ['ticket-1'],
    incidents: [{ target: 'ticket-1' }],
    webhook: pages,
    stream: pages,
  };
  const faultsWith = (change) => [breachesIn, debtsIn].flatMap((judge) => judge({ ...sound, ...change }));
  t.strictSame(faultsWith({}), []);
  for (const [change, fault] of [
    [{ attempts: { looper: [0, 100, 2000, 8000], api: [] } }, 'looper had 2 trials too soon'],
    [{ attempts: { looper: [], api: [0, 100, 30_000] } }, 'api still served, and was restarted past its cap'],
    [{ twins: [{ name: 'api', pid: 7 }] }, 'api was started while its instance 7 was alive'],
    [{ children: [{ name: 'batch', state: 'frozen' }] }, 'batch was left frozen'],
    [{ counted: 4 }, '1 of 5 acknowledged diagnoses were lost'],
    [{ counted: 6 }, '5 diagnoses were taken as 6'],
    [{ incidents: [...sound.incidents, ...sound.incidents] }, 'ticket-1 has two incidents'],
    [{ webhook: [pages[0]] }, 'no page about ticket-1 reached the webhook'],
    [{ stream: [pages[1]] }, 'no page about looper reached the stream'],
  ]) {
    t.strictSame(faultsWith(change), [fault]);
  }
});
