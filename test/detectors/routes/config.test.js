import t from 'tap';
import { load, refuses, target } from '../../config/files.js';

refuses('mistakes', [
  ['targets: { "w-*": { controller: { name: c }, accessLog: a.log } }', /accessLog: cannot be set on a pattern/],
  [target('accessLog: { path: a.log }'), /accessLog/],
  [target('errors: { share: 5 }'), /errors\.share/],
  [target('errors: { count: 0 }'), /errors\.count/],
]);

t.test('what is not on disk yet is only a warning', async (t) => {
  t.match(load(target('accessLog: absent.log')).warnings.join('\n'), /accessLog: .*does not exist/);
});
