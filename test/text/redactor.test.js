import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import t from 'tap';
import { Redactor } from '../../dist/text/redactor.js';

function knowing(...secrets) {
  const redactor = new Redactor();
  redactor.add(secrets);
  return redactor;
}

t.test('a known secret is masked as it stands, in JSON and in a URL', async (t) => {
  const secret = 'a"b c+(d)$&';
  for (const form of [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]) {
    t.equal(knowing(secret).clean(`<${form}> <${form}>`), '<[redacted]> <[redacted]>');
  }
});

t.test('nothing of a secret is left standing', async (t) => {
  t.equal(knowing('open', 'open-sesame').clean('open-sesame'), '[redacted]', 'when it begins with another');
  t.equal(knowing('sesame').clean('ses\x1b[1ma\u200bme'), '[redacted]', 'when control codes break it up');
  t.notMatch(knowing('sesame-street').clean('say sesame-street now', 12), 'ses', 'when the line is cut inside it');
});

t.test('a secret of any size is masked, whole or in part', async (t) => {
  const secret = randomBytes(750_000).toString('base64');
  const repetitive = 'ab'.repeat(50_000);
  const redactor = knowing(secret, repetitive);
  for (const shown of [secret, repetitive, secret.slice(0, 1000), secret.slice(1001, 1065), secret.slice(-777)])
    t.equal(redactor.clean(`<${shown}>`), '<[redacted]>');
});

t.test('a part of a long secret is masked whole, though its middle reads the same in a URL', async (t) => {
  const secret = randomBytes(600)
    .toString('hex')
    .replace(/(.{40})./g, '$1/');
  const redactor = knowing(secret);
  const parts = Array.from({ length: secret.length - 64 }, (_, at) => secret.slice(at, at + 64));
  t.same(new Set(parts.map((part) => redactor.clean(`<${part}>`))), new Set(['<[redacted]>']));
});

t.test('a part of a long secret is masked whole, though the secret repeats it elsewhere', async (t) => {
  const [first, second, third, repeated] = [160, 160, 160, 16].map((bytes) => randomBytes(bytes).toString('hex'));
  const secret = [first, second, third].join(repeated);
  const redactor = knowing(secret);
  const parts = Array.from({ length: secret.length - 63 }, (_, at) => secret.slice(at, at + 64));
  t.same(new Set(parts.map((part) => redactor.clean(`<${part}>`))), new Set(['<[redacted]>']));
});

t.test('a secret of several lines is masked in a URL', async (t) => {
  for (const secret of ['open\nsesame', 'open\r\n\tsesame'])
    t.equal(knowing(secret).clean(`<${encodeURIComponent(secret)}>`), '<[redacted]>');
  t.equal(knowing('open\ud800sesame').clean('plain'), 'plain', 'and one that has no URL form is no error');
});

t.test('each of very many secrets is masked', async (t) => {
  const secrets = Array.from({ length: 20_000 }, () => randomBytes(24).toString('hex'));
  const redactor = knowing(...secrets);
  t.same(new Set(secrets.map((secret) => redactor.clean(`<${secret}>`))), new Set(['<[redacted]>']));
});

t.test('a secret is masked as Node.js shows it in an object', async (t) => {
  const secret = '{"key": "one\\ntwo"}';
  t.equal(knowing(secret).clean(inspect([secret])), "[ '[redacted]' ]");
});

t.test('secrets are added to, and never forgotten', async (t) => {
  const redactor = knowing('first');
  t.equal(redactor.clean('first second'), '[redacted] second');
  redactor.add(['second']);
  t.equal(redactor.clean('first second'), '[redacted] [redacted]');
});

t.test('a value too short to be a secret is not masked', async (t) => {
  t.equal(knowing('', 'on', '    ').clean('on and    on'), 'on and    on');
});

t.test('credentials that were never declared are known by their shape', async (t) => {
  for (const [line, cleaned] of [
    ['postgres://app:hunter2@db/orders', 'postgres://app:[redacted]@db/orders'],
    ['Authorization: Bearer abc123def456ghi', 'Authorization: Bearer [redacted]'],
    ['GET /?api_key=abcd1234&page=2', 'GET /?api_key=[redacted]&page=2'],
    ['{"password": "hunter2"}', '{"password": "[redacted]"}'],
    ['DB_PASSWORD=hunter2', 'DB_PASSWORD=[redacted]'],
  ]) {
    t.equal(knowing().clean(line), cleaned);
    t.equal(knowing().clean(cleaned), cleaned, 'a second pass changes nothing');
  }
});

t.test('ordinary text is left alone', async (t) => {
  for (const line of ['http://127.0.0.1:8080/health', 'Basic authentication failed', 'Unexpected token } in JSON']) {
    t.equal(knowing().clean(line), line);
  }
});

t.test('a line is at most 300 characters', async (t) => {
  t.equal(knowing().clean('x'.repeat(100_000)).length, 300);
});
