import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { print, table } from '../../cli/output.js';
import type { CommonOptions } from '../../cli/registry.js';
import { call, incidentPath, openStream, remoteUrl } from '../../cli/remote.js';
import type { HealthView, IssueList, SessionView, SignIn } from '../../contracts/access-views.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import type { IncidentDetail } from '../../contracts/views.js';
import { UserError } from '../../text/errors.js';
import { printable } from '../../text/printable.js';

/** An opener that has not failed by now is the browser itself, and stays. */
const OPENER_WAIT_MS = 1500;
/** Three of the daemon's keep-alives. */
const SILENCE_MAX_MS = 45_000;

type StreamEvent =
  | { readonly event: 'incident'; readonly data: IncidentSummary }
  | { readonly event: 'target'; readonly data: { readonly name: string } }
  | { readonly event: 'changed'; readonly data: { readonly topic: string; readonly id: string | null } };

function opener(): string | null {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (BROWSER) return BROWSER;
  if (process.platform === 'darwin') return 'open';
  // With no display, xdg-open would spend the code on a text browser that cannot run the page.
  return DISPLAY || WAYLAND_DISPLAY ? 'xdg-open' : null;
}

function launchBrowser(url: string): Promise<boolean> {
  const program = opener();
  if (program === null) return Promise.resolve(false);
  const env = { ...process.env, REMEDYD_TOKEN: undefined };
  const child = spawn(program, [url], { stdio: 'ignore', detached: true, env });
  child.unref();
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, OPENER_WAIT_MS, true);
    const done = (opened: boolean): void => {
      clearTimeout(timer);
      resolve(opened);
    };
    child.on('error', () => done(false)).on('exit', (code) => done(code === 0));
  });
}

export async function open(id: string | undefined, options: CommonOptions & { print?: boolean }): Promise<void> {
  const path = id === undefined ? null : incidentPath(id);
  if (path !== null) await call<IncidentDetail>(options, 'GET', path);
  const signIn = await call<SignIn>(options, 'POST', '/signins');
  const base = remoteUrl(options);
  const url = `${base === null ? signIn.url : `${base}/#/signin/${signIn.code}`}${path ?? ''}`;
  const bare = options.print ?? options.json;
  const opened = !bare && (await launchBrowser(url));
  print(options, { url, expiresAt: signIn.expiresAt }, () => {
    if (bare) return [url];
    return opened
      ? ['Opened the Health page in your browser. If it did not appear, use --print.']
      : ['No browser could be started here. This link signs one in, once, within two minutes:', url];
  });
}

export async function whoAmI(options: CommonOptions): Promise<void> {
  const view = await call<SessionView>(options, 'GET', '/session');
  print(options, view, () => [`${view.actor}: ${view.roles.join(', ')}`]);
}

export async function health(options: CommonOptions): Promise<void> {
  const view = await call<HealthView>(options, 'GET', '/health');
  const rows = Object.entries(view.parts).flatMap(([part, { status, detail, problems }]) => [
    [part, status, detail],
    ...problems.map((problem) => ['', '', `${problem.name}: ${problem.detail}`]),
  ]);
  print(options, view, () => [`Health: ${view.status}`, ...table(rows, '  ')]);
  if (view.status === 'failing') process.exitCode = 1;
}

export async function issues(options: CommonOptions & { limit?: string }): Promise<void> {
  const query = options.limit === undefined ? '' : `?limit=${encodeURIComponent(options.limit)}`;
  const list = await call<IssueList>(options, 'GET', `/issues${query}`);
  const lines = list.issues.flatMap(({ urgency, incident, title, detail, acknowledgedBy, next }) => [
    [urgency, `${incident === null ? '' : `#${incident} `}${title}`],
    ['', `${detail}${acknowledgedBy === null ? '' : `; acknowledged by ${acknowledgedBy}`}`],
    ['', `Next: ${next}`],
  ]);
  const more = list.total - list.issues.length;
  print(options, list, () =>
    list.total === 0
      ? ['Nothing needs a person.']
      : [...table(lines), ...(more > 0 ? [`And ${more} more; raise --limit.`] : [])],
  );
}

function inWords({ event, data }: StreamEvent): string | null {
  switch (event) {
    case 'incident':
      return `#${data.id} ${data.title}: ${data.state}, ${data.why}`;
    case 'target':
      return `target ${data.name} changed`;
    case 'changed':
      return `${data.topic}${data.id === null ? '' : ` ${data.id}`} changed`;
    // A newer daemon may have more kinds.
    default:
      return null;
  }
}

async function* eventsIn(response: IncomingMessage): AsyncIterable<StreamEvent> {
  let rest = '';
  try {
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const frames = (rest + chunk).split('\n\n');
      rest = frames.pop() ?? '';
      for (const frame of frames) {
        const [, event, data] = /^event: (\S+)\ndata: (.*)$/s.exec(frame) ?? [];
        if (data !== undefined) yield { event, data: JSON.parse(data) as unknown } as StreamEvent;
      }
    }
  } catch (cause) {
    throw new UserError('the stream broke off: the daemon or the way to it is gone, or this reader was too slow', 1, {
      cause,
    });
  }
}

export async function events(options: CommonOptions): Promise<void> {
  const response = await openStream(options, '/events');
  response.setTimeout(SILENCE_MAX_MS, () => response.destroy(new Error('silent')));
  process.stderr.write('Following events; Ctrl-C ends it.\n');
  for await (const change of eventsIn(response)) {
    const at = new Date();
    const words = inWords(change);
    const line = options.json
      ? JSON.stringify({ at, ...change })
      : words && printable(`${at.toTimeString().slice(0, 8)}  ${words}`);
    if (line && !process.stdout.write(`${line}\n`)) await once(process.stdout, 'drain');
  }
  throw new UserError('the daemon ended the stream: it is shutting down, or the token was revoked');
}
