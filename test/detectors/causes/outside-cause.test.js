import t from 'tap';
import { outsideCausesIn } from '../../../dist/detectors/causes/outside-cause.js';

const portIn = (lines, target) => outsideCausesIn(lines, { probe: null, process: null, ...target })[0].port?.number;
const UNNAMED = 'OSError: [Errno 98] Address already in use';

t.test('a port that is taken is known from the error, the probe, the declared PORT or the lines around', async (t) => {
  const probe = { check: { kind: 'tcp', address: { host: '127.0.0.1', port: 8000 } } };
  t.equal(portIn(['Error: listen EADDRINUSE: address already in use :::3000'], { probe }), 3000);
  t.equal(portIn([UNNAMED], { probe }), 8000);
  t.equal(portIn([UNNAMED], { process: { env: { PORT: '8001' } } }), 8001);
  t.equal(portIn(['could not bind: Address already in use', 'is another running on port 5432?']), 5432);
  t.equal(portIn([UNNAMED]), undefined);
});
