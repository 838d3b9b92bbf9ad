import { once } from 'node:events';
import { createServer } from 'node:net';
import fc from 'fast-check';
import t from 'tap';
import { createChannel } from '../../../dist/features/paging/channels/index.js';
import { layOut, utf8Bytes } from '../../../dist/features/paging/channels/layout.js';
import { ROUTING_KEY, startNtfy, startPagerDuty, startSlack } from '../../rigs/paging-services.js';

const URL = 'https://ops.example/#/incidents/7';
const PAGE = { type: 'page', id: 'p', next: 'remedyd show 7', url: URL, incident: { title: 'api' } };
const channelTo = (url, service) => createChannel({ service, url, headers: {}, timeoutMs: 30_000 }, 'main');

t.test('any text fits, in whole characters, and keeps the command and the link', async (t) => {
  const text = fc.tuple(fc.string({ unit: 'binary' }), fc.nat(400)).map(([piece, times]) => piece.repeat(times));
  const fits = (summary, evidence) => {
    const laid = layOut({ ...PAGE, summary, evidence }, 1000, utf8Bytes);
    return utf8Bytes(laid) <= 1000 && laid.isWellFormed() && laid.endsWith(`\nNext: remedyd show 7\n${URL}`);
  };
  t.doesNotThrow(() => fc.assert(fc.property(text, fc.array(text, { maxLength: 8 }), fits)));
});

for (const piece of ['&', '"\\', '😀']) {
  t.test(`a long drill made of ${piece} is within each service's limits, and marked`, async (t) => {
    const long = piece.repeat(20_000);
    const message = {
      ...PAGE,
      drill: true,
      summary: `[DRILL] ${long}`,
      evidence: Array(5).fill(long.slice(0, 300)),
      incident: { title: long },
    };
    const kinds = { pagerduty: await startPagerDuty(t), slack: await startSlack(t), ntfy: await startNtfy(t) };
    for (const [kind, { url, taken }] of Object.entries(kinds)) {
      await channelTo(url, { kind, routingKey: ROUTING_KEY, severity: 'error' }).send(message, {
        key: 'k',
        labels: {},
      });
      t.match(taken[0].text ?? taken[0].title ?? taken[0].payload.summary, /DRILL/, kind);
    }
  });
}

t.test('a refusal says whether to try again', async (t) => {
  const slack = await startSlack(t);
  const faultOf = async (kind, ...refusal) => {
    slack.refuse = () => refusal;
    const channel = channelTo(slack.url, { kind });
    return channel.send({ ...PAGE, summary: 's' }, { key: 'k', labels: {} }).catch(({ fault }) => fault ?? 'passing');
  };
  t.same(
    [await faultOf('slack', 503), await faultOf('slack', 410), await faultOf('slack', 302, { location: '/' })],
    ['passing', 'channel', 'channel'],
  );
});

t.test('reaching a channel connects and says nothing', async (t) => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const channel = channelTo(`http://127.0.0.1:${server.address().port}/hook`, { kind: 'slack' });
  const [[socket]] = await Promise.all([once(server, 'connection'), channel.reach()]);
  await once(socket.resume(), 'close');
  t.equal(socket.bytesRead, 0);
  await once(server.close(), 'close');
  await t.rejects(channel.reach(), { code: 'ECONNREFUSED' });
});
