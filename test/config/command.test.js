import { join } from 'node:path';
import t from 'tap';
import { settingsForCommand } from '../../dist/app/settings.js';
import { folder, write } from './files.js';

const settingsFor = (argv, options) => settingsForCommand(argv, { cwd: folder, ...options }, { PATH: folder });

t.test('one target, named after the executable', async (t) => {
  write('', 'serve.sh', 0o755);
  const settings = settingsFor(['./serve.sh', '${AS_IS}'], { listen: '0', state: 's' });
  t.hasStrict(settings, { file: null, stateDir: join(folder, 's'), listen: { host: '127.0.0.1', port: 0 } });
  t.hasStrict(settings.targets.get('serve.sh').process, { argv: ['./serve.sh', '${AS_IS}'], cwd: folder });
  for (const [file, name] of [
    ['_my app', 'my-app'],
    ['remedyd', 'command'],
    ['服务', 'command'],
  ]) {
    write('', file, 0o755);
    t.strictSame([...settingsFor([file]).targets.keys()], [name]);
  }
});

t.test('what cannot run is refused', async (t) => {
  write('', 'plain');
  t.throws(() => settingsFor([]), { message: /expected a command/, exitCode: 2 });
  t.throws(() => settingsFor(['absent']), { message: /"absent" was not found on PATH/, exitCode: 2 });
  t.throws(() => settingsFor(['./plain']), /is not executable/);
  t.throws(() => settingsFor([process.execPath], { listen: 'x' }), /^--listen: expected host:port/);
});
