import type { ActRequest } from '../contracts/messages.js';
import { succeedsWithin } from '../sys/pause.js';
import { SerialQueue } from '../sys/serial-queue.js';
import { parseTime } from '../text/time.js';
import { perform, type ActHandler, type ActResult } from './act-handler.js';

const LEASES_MAX = 10_000;
/** The longest delay that setTimeout takes. */
const LEASE_MAX_MS = 2 ** 31 - 1;
const UNSHED_RETRY_MS = [1000, 4000, 16_000];
const CLOSE_WAIT_MS = 10_000;

interface Lease {
  readonly request: ActRequest;
  readonly unshed: ActHandler;
  /** How often `unshed` has failed. */
  readonly failures: number;
  readonly timer: NodeJS.Timeout;
}

/** The sheds that a controller has granted. It ends them itself, so they end whatever becomes of the daemon. */
export class Sheds {
  readonly #leases = new Map<string, Lease>();
  /** By target, so that an `unshed` never overtakes its `shed`. */
  readonly #queue = new SerialQueue();
  #closed = false;

  lease(request: ActRequest, shed: ActHandler, unshed: ActHandler): Promise<ActResult> {
    const { target } = request;
    const untilMs = parseTime(request.until ?? '');
    return this.#queue.takeFor(target, async () => {
      if (untilMs === undefined || untilMs - Date.now() > LEASE_MAX_MS) {
        return { result: 'refused', detail: 'a shed needs an "until" within the next 24 days' };
      }
      if (untilMs <= Date.now()) return this.#end(target);
      if (this.#closed) return { result: 'refused', detail: 'it is closing' };
      const held = this.#leases.get(target);
      if (!held && this.#leases.size >= LEASES_MAX) return { result: 'refused', detail: 'it holds too many sheds' };

      const outcome: ActResult =
        held?.failures === 0 ? { result: 'done', detail: 'the lease was renewed' } : await perform(shed, request);
      if (outcome.result === 'refused') return outcome;
      // One that threw may have done half of its work.
      this.#hold({ request, unshed, failures: 0 }, untilMs - Date.now());
      if (outcome.result === 'failed') await this.#end(target);
      return outcome;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    const targets = new Set([...this.#leases.keys(), ...this.#queue.busy()]);
    const ends = [...targets].map((target) => this.#queue.takeFor(target, () => this.#end(target)));
    await succeedsWithin(CLOSE_WAIT_MS, Promise.all(ends));
  }

  #hold(lease: Omit<Lease, 'timer'>, forMs: number): void {
    const { target } = lease.request;
    clearTimeout(this.#leases.get(target)?.timer);
    const expire = async (): Promise<void> => {
      // A renewal may have been ahead of it in the queue.
      if (this.#leases.get(target)?.timer === timer) await this.#end(target);
    };
    const timer = setTimeout(() => void this.#queue.takeFor(target, expire), Math.max(0, forMs));
    this.#leases.set(target, { ...lease, timer });
  }

  async #end(target: string): Promise<ActResult> {
    const lease = this.#leases.get(target);
    if (!lease) return { result: 'done', detail: 'nothing was shed' };
    clearTimeout(lease.timer);
    this.#leases.delete(target);
    const outcome = await perform(lease.unshed, lease.request);
    const retryMs = outcome.result === 'done' || this.#closed ? undefined : UNSHED_RETRY_MS[lease.failures];
    if (retryMs !== undefined) this.#hold({ ...lease, failures: lease.failures + 1 }, retryMs);
    return outcome;
  }
}
