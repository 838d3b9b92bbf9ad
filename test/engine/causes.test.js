import t from 'tap';
import { API, BARE_API, running } from './harness.js';

const ALERT = { source: 'remedyd-alerts', key: 'alert Load', lag: { ms: 600_000, beganAgoMs: 0 } };
const unclear = { hung: true, cause: 'ambiguous' };
const longPages = (daemon) => daemon.pages().filter((page) => page.includes('down-too-long'));

t.test('a target that is down for no clear cause pages once, also during the watch of an earlier crash', async (t) => {
  const daemon = running(API).exit('api').run('1m').set('api', unclear).run('40m');
  t.match(daemon.pages(), { length: 1, 0: /down-too-long/ });
});

t.test('that page is not swallowed by another page, or by ignoring something else', async (t) => {
  t.equal(
    longPages(running(API).diagnose('api', 'external-load', ALERT).run('3h').set('api', unclear).run('1h')).length,
    1,
  );

  const weak = running(API).diagnose('api', 'crash', { confidence: 0.1 });
  weak.command('ignore', weak.incident('api', 'ambiguous').id);
  t.equal(longPages(weak.set('api', unclear).run('1h')).length, 1);

  const loaded = running(API).set('api', { hung: true, cause: 'external-load' }).run('1m');
  loaded.command('ignore', loaded.incident('api', 'external-load').id);
  t.same(longPages(loaded.run('1h')), []);
  t.equal(longPages(loaded.set('api', unclear).run('1h')).length, 1);
});

t.test('ignoring a crash whose verification fails for another cause leaves the engine at rest', async (t) => {
  const daemon = running(API, 'pageAfter: 20s').set('api', { hung: true }).run('11s');
  daemon.set('api', { sick: true, cause: 'external-load' }).run('25s');
  daemon.command('ignore', daemon.incident('api').id);
  t.equal(daemon.run('10m').status('api'), 'ignored: ignored');
});

t.test('one reading of a crash among others restarts nothing', async (t) => {
  for (const other of [
    [true, 'ambiguous'],
    [false, 'external-load'],
  ]) {
    t.same(
      running(API)
        .set('api', { readings: [other, other, [false, 'crash']] })
        .run('1m')
        .log(),
      [],
    );
  }
});

t.test('a starved target that exits is restarted for the exit, and not for being starved', async (t) => {
  const daemon = running(API).set('api', { sick: true, cause: 'external-load' }).run('1m').exit('api').run('30m');
  t.same(daemon.log(), ['restart api @60']);
});

t.test('a hung target whose fresh instance is starved is not restarted again', async (t) => {
  const daemon = running(API).set('api', { hung: true }).run('11s');
  daemon.set('api', { sick: true, cause: 'external-load' }).run('30m');
  t.equal(daemon.times('restart', 'api').length, 1);
  t.equal(daemon.status('api', 'external-load'), 'escalated: external-load');
});

t.test("a source's word of load holds a restart back for maxAge, and an ignored one not at all", async (t) => {
  const insisting = running(API).set('api', { verdict: 'unhealthy' }).diagnose('api', 'external-load').run('1h');
  t.same(insisting.set('api', { hung: true }).run('5m').log(), []);
  t.equal(insisting.run('1m').times('restart', 'api').length, 1);

  const ignored = running(API).diagnose('api', 'external-load', ALERT);
  ignored.command('ignore', ignored.incident('api', 'external-load').id);
  t.equal(ignored.set('api', { hung: true }).run('30s').times('restart', 'api').length, 1);
});

t.test('a target that comes back slow after its dependency is not restarted for the failures before', async (t) => {
  const daemon = running([
    'db: { process: { command: serve }, probe: { tcp: 5432 } }',
    'api: { process: { command: serve }, probe: { tcp: 8080, slow: 100ms }, dependsOn: db }',
  ]);
  daemon.command('stop', 'db');
  daemon.set('api', { hung: true }).run('62s').set('api', { hung: false, slow: true }).command('start', 'db');
  t.same(daemon.run('1m').times('restart', 'api'), []);
});

t.test('what only the probe could end is closed when a reload takes the probe away', async (t) => {
  const daemon = running(API).set('api', { hung: true, cause: 'external-load' }).run('1m').reload(BARE_API);
  t.equal(daemon.status('api', 'external-load'), 'resolved: probe-removed');
});
