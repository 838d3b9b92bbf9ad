import t from 'tap';
import { parse } from 'yaml';
import { lessonsFor } from '../../../dist/features/statistics/lessons.js';
import { DEFAULT_ROUTES } from '../../../dist/contracts/words.js';
import { attempt, statisticsOf, entry, incident, NOW } from './incidents.js';

const skill = (tags, permission = 'automatic') => ({ tags, permission });
const policy = {
  skills: new Map([
    ['restart', skill(['restarts_service'])],
    ['redeploy', skill(['restarts_service'])],
    ['shed', skill([])],
    ['wipe', skill([], 'manual')],
  ]),
};
const target = {
  name: 'api',
  mode: 'act',
  routes: DEFAULT_ROUTES,
  process: {},
  rungs: [{ actions: ['restart', 'redeploy', 'shed'] }],
};
const times = (count, action, result, more) =>
  Array.from({ length: count }, (_, n) => ({
    incident: String(n),
    atMs: NOW,
    class: 'crash',
    action,
    result,
    ...more,
  }));
const lessons = (trials, more) => lessonsFor({ ...target, ...more }, policy, trials, NOW);

t.test('a better remedy', async (t) => {
  const trials = [...times(9, 'restart', 'failed'), ...times(4, 'redeploy', 'fixed')];
  const [lesson] = lessons(trials, { name: '*-worker' });
  t.equal(lesson.summary, 'restart has not fixed this once in 9 tries; redeploy did 4 times');
  t.same(parse(lesson.change.yaml), { targets: { '*-worker': { routes: { crash: ['redeploy'] } } } });
  t.same(lessons([...trials, ...times(1, 'restart', 'fixed')]), [], 'one fix is enough to keep it');
  t.same(lessons(trials.map((trial) => ({ ...trial, atMs: 0 }))), [], 'old tries teach nothing');
});

t.test('nothing is suggested that would be refused, or would change nothing', async (t) => {
  const starved = [...times(3, 'shed', 'failed'), ...times(4, 'restart', 'fixed')];
  t.same(lessons(starved.map((trial) => ({ ...trial, class: 'contention' }))), []);
  t.same(lessons([...times(3, 'restart', 'failed'), ...times(4, 'wipe', 'fixed')]), []);
  t.same(lessons(times(9, 'restart', 'failed', { afterExit: true })), []);
});

t.test('a remedy that does not hold is no fix', async (t) => {
  const rounds = [0, 10, 20, 30, 40];
  const timeline = rounds.flatMap((from) => [
    entry(from + 1, 'watching', 'healthy'),
    entry(from + 10, 'observing', 'did-not-hold'),
  ]);
  const statistics = statisticsOf(
    incident(timeline, { attempts: rounds.map((from) => attempt(from, 'restart', 'healthy')) }),
  );
  t.match(lessons(statistics.accounts.get('api').trials), [
    { kind: 'useless-remedy', summary: /after 5 of them/, change: { value: ['page'] } },
  ]);
});

t.test('what is always approved', async (t) => {
  const approved = times(5, 'restart', 'fixed', { approved: true });
  t.match(lessons(approved, { mode: 'ask' }), [{ change: { path: ['targets', 'api', 'mode'], value: 'act' } }]);
  t.same(lessons(approved), []);
  t.same(lessons([...approved, ...times(1, '', 'rejected')], { mode: 'ask' }), []);
});
