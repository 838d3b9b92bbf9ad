import { once } from 'node:events';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { proxyFiles } from '../../../payload/files.js';
import { authorityOf, LOOPBACK, rangesOf } from '../../../sys/address.js';
import { reportCrashes } from '../../../sys/crash-report.js';
import { onReopenSignal } from '../../../sys/signals.js';
import { codeOf, messageOf } from '../../../text/errors.js';
import type { ProxySettings } from '../settings.js';
import { cutUnframedAnswers } from './answer.js';
import { OutcomeLog } from './outcome-log.js';
import { Payloads } from './payloads.js';
import { createFront } from './server.js';
import { RouteShedder } from './shedder.js';
import { Upstream } from './upstream.js';

const DRAIN_MS = 3000;
const IDLE_SWEEP_MS = 25;
const LAST_FLUSH_MS = 500;

interface Launch extends ProxySettings {
  readonly target: string;
  readonly stateDir: string;
}

function say(line: string): void {
  process.stderr.write(`${line}\n`);
}

async function run({ target, stateDir, ...settings }: Launch): Promise<void> {
  const files = proxyFiles(stateDir, target);
  const upstream = new Upstream(settings, say);
  const feed = new OutcomeLog(files, say);
  const shedder = new RouteShedder(files, settings.shed, say);
  const payloads = new Payloads(stateDir, target, say);
  const [spoolFolder, trusted] = [dirname(files.feed), settings.trust ? rangesOf(settings.trust) : LOOPBACK];
  const server = createFront({ upstream, feed, shedder, payloads, spoolFolder, trusted }, settings.hold.timeoutMs);
  const { host, port } = settings.listen;
  const address = authorityOf(settings.listen);

  // Before the first request, so that a restart makes no gap in a shed or a stopgap.
  await Promise.all([shedder.load(), payloads.load()]);
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (cause) {
    const why = codeOf(cause) === 'EADDRINUSE' ? 'the port is taken' : messageOf(cause);
    throw new Error(`cannot listen on ${address}: ${why} (targets.${target}.proxy.listen)`, { cause });
  }
  server.on('error', (error) => say(`cannot accept a connection: ${error.message}`));
  void shedder.follow();
  void payloads.follow();
  onReopenSignal();
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  say(`listening on ${address}, in front of ${settings.upstream}`);

  await signalled;
  upstream.stopHolding();
  setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
  await Promise.race([new Promise((resolve) => server.close(resolve)), delay(DRAIN_MS)]);
  await Promise.race([feed.close(), delay(LAST_FLUSH_MS)]);
}

reportCrashes();
process.on('exit', cutUnframedAnswers);
// The output is a file on a disk that may be full, which is no reason to stop serving.
process.stderr.on('error', () => undefined);
try {
  const [, , launch] = process.argv;
  if (!launch?.startsWith('{')) throw new Error('remedyd starts this program for a target that declares a proxy');
  await run(JSON.parse(launch) as Launch);
  process.exit(0);
} catch (error) {
  say(messageOf(error));
  process.exit(1);
}
