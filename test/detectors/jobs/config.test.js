import t from 'tap';
import { load, refuses, target } from '../../config/files.js';

const job = (yaml) => target(`job: { schedule: "0 3 * * *", ${yaml} }`);

refuses('mistakes', [
  [target('job: { command: x }'), /job\.schedule/],
  ...['daily', '61 * * * *', '* * *', '2031-01-01T03:00:00'].map((schedule) => [
    target(`job: { schedule: "${schedule}" }`),
    /job\.schedule: expected a cron schedule/,
  ]),
  [target('job: { schedule: "0 0 30 2 *" }'), /never comes due/],
  [job('timezone: Europe/Pariss'), /job\.timezone: .*did you mean "Europe\/Paris"/],
  [job('failures: 0'), /job\.failures/],
  [job('grace: 5'), /job\.grace: a duration needs a unit/],
  [job('timeout: 1h'), /job\.timeout: needs job\.command/],
  [job('comand: x'), /did you mean "command"/],
  [target('job: { schedule: "@daily" }, process: { command: x }'), /job: cannot be combined with process/],
  ['targets: { "w-*": { controller: { name: c }, job: { schedule: "@daily" } } }', /job: cannot be set on a pattern/],
]);

t.test('what is not on disk yet is only a warning', async (t) => {
  t.match(load(job('command: [./absent.sh]')).warnings.join('\n'), /job\.command: "\.\/absent\.sh" does not exist/);
});
