import { messageOf } from '../../text/errors.js';
import { request } from './api.js';
import { Signal } from './signal.js';

const RETRY_MS = 2000;
/** The daemon writes at least every 15 s. */
const SILENCE_MAX_MS = 35_000;
/** Some things change with no event: a budget refills, a hold runs out. */
const TICK_MS = 15_000;

/** What is shown may have changed. It is `urgent` after the reader's own command, or a gap in the news. */
export const change = new Signal({ urgent: false });
/** Set while there is no stream. */
export const outage = new Signal<{ readonly since: string; readonly why: string } | null>(null);

export const refresh = (): void => change.set({ urgent: true });

/** An event is only a cue to read the present again, so it needs no parsing, and a missed one loses nothing. */
async function readEvents(stop: AbortSignal): Promise<void> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  let heardAt = new Date();
  let watchdog = setTimeout(hangUp, SILENCE_MAX_MS);
  stop.addEventListener('abort', hangUp);
  try {
    const reader = (await request('/events', { signal: connection.signal })).body?.getReader();
    const decoder = new TextDecoder();
    outage.set(null);
    refresh();
    for (;;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (!chunk?.value) throw new Error('the connection was lost');
      heardAt = new Date();
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MAX_MS);
      if (decoder.decode(chunk.value).includes('{')) change.set({ urgent: false });
    }
  } catch (error) {
    if (!stop.aborted) outage.set({ since: outage.value?.since ?? heardAt.toISOString(), why: messageOf(error) });
  } finally {
    clearTimeout(watchdog);
    stop.removeEventListener('abort', hangUp);
  }
}

async function follow(stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    await readEvents(stop);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** A browser has six connections to a host, so a hidden tab gives up its stream and lives on the ticks. */
export function goLive(): () => void {
  let stream = new AbortController();
  const restart = (): void => {
    stream.abort();
    stream = new AbortController();
    if (!document.hidden) void follow(stream.signal);
  };
  const ticks = setInterval(() => change.set({ urgent: false }), TICK_MS);
  document.addEventListener('visibilitychange', restart);
  restart();
  return () => {
    document.removeEventListener('visibilitychange', restart);
    clearInterval(ticks);
    stream.abort();
    outage.set(null);
  };
}
