import { appendFile, rename, stat } from 'node:fs/promises';
import { makeFolderFor, type ProxyFiles } from '../../../payload/files.js';
import { messageOf } from '../../../text/errors.js';
import { methodOf, routeTemplate } from '../../../text/route-template.js';

export const NO_ANSWER = 0;

const FLUSH_MS = 250;
const ROTATE_BYTES = 4 * 2 ** 20;
/** Half of the room is kept for routes that fail, so that a scan of paths cannot hide them. */
const MAX_ROUTES = 512;

interface Tally {
  readonly method: string;
  readonly route: string;
  readonly counts: Map<number, number>;
  latest: number;
}

/** Counts outcomes by route, and appends them to the file that the daemon follows. No request waits for it. */
export class OutcomeLog {
  private tallies = new Map<string, Tally>();
  private timer: NodeJS.Timeout | null = null;
  private writing = Promise.resolve();
  private failing = false;

  constructor(
    private readonly files: ProxyFiles,
    private readonly say: (line: string) => void,
  ) {}

  record(rawMethod: string, rawPath: string, status: number): void {
    const method = methodOf(rawMethod);
    const route = routeTemplate(rawPath);
    const key = method + route;
    let tally = this.tallies.get(key);
    if (!tally) {
      const failed = status === NO_ANSWER || status >= 500;
      if (this.tallies.size >= (failed ? MAX_ROUTES : MAX_ROUTES / 2)) return;
      tally = { method, route, counts: new Map(), latest: status };
      this.tallies.set(key, tally);
    }
    tally.counts.set(status, (tally.counts.get(status) ?? 0) + 1);
    tally.latest = status;
    this.timer ??= setTimeout(() => void this.flush(), FLUSH_MS);
  }

  close(): Promise<void> {
    return this.flush();
  }

  /** The timer is not set again until the write is over, so a disk that hangs has one write waiting, and no queue. */
  private flush(): Promise<void> {
    this.writing = this.writing.then(async () => {
      const lines = [...this.tallies.values()].flatMap((tally) => linesOf(tally, Date.now()));
      this.tallies = new Map();
      if (lines.length > 0) await this.append(lines.join(''));
      this.timer = this.tallies.size > 0 ? setTimeout(() => void this.flush(), FLUSH_MS) : null;
    });
    return this.writing;
  }

  private async append(text: string): Promise<void> {
    const { feed } = this.files;
    try {
      const size = (await stat(feed).catch(() => null))?.size ?? 0;
      if (size === 0) await makeFolderFor(feed);
      if (size >= ROTATE_BYTES) await rename(feed, `${feed}.1`);
      // A write that failed may have left half a line.
      const torn = this.failing && size > 0 && size < ROTATE_BYTES;
      await appendFile(feed, torn ? `\n${text}` : text, { mode: 0o600 });
      this.failing = false;
    } catch (error) {
      if (!this.failing) this.say(`errors by route are not being recorded: ${messageOf(error)}`);
      this.failing = true;
    }
  }
}

/** The last line tells the route's latest outcome. */
function linesOf({ method, route, counts, latest }: Tally, time: number): string[] {
  return [...counts]
    .sort(([one], [other]) => Number(one === latest) - Number(other === latest))
    .map(([status, count]) => `${JSON.stringify({ remedyd: 1, time, method, route, status, count })}\n`);
}
