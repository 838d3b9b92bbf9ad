import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';

const SOURCE = 'chaos';
const SUBJECT = 'remedyd.diagnosis.main';
const GAP_MS = 100;
const PUBLISH_TIMEOUT_MS = 2000;
const REFUSED_SHARE = 0.05;
const TALLY = ['tally', 'ambiguous'];
const COMPLAINTS = [
  ['api', 'crash'],
  ['nagged', 'crash'],
  ['starved', 'contention'],
  ['squeezed', 'contention'],
];

/** The targets that a page is about. Of a group, it names the first 50. */
export const targetsOf = (page) => (page.group?.incidents ?? [page.incident]).map(({ target }) => target);

/** The orchestrator and the pager: it diagnoses, answers as a witness and takes pages. Emits `asked` and `paged`. */
export class Traffic extends EventEmitter {
  /** The target of each diagnosis that the stream has acknowledged. */
  acknowledged = [];
  refusals = 0;
  #sent = 0;
  #pending = new Set();
  #flowing = true;

  constructor(connection, hook, dice) {
    super();
    Object.assign(this, { connection, hook, dice });
    connection.subscribe(`remedyd.reobserve.${SOURCE}`, { callback: (error, asked) => error ?? this.#answer(asked) });
    hook.answer = () => {
      this.emit('paged');
      const refuse = this.#flowing && dice('webhook').fraction() < REFUSED_SHARE;
      if (refuse) this.refusals += 1;
      return [refuse ? 503 : 200];
    };
  }

  get unacknowledged() {
    return this.#pending.size;
  }

  async flow() {
    const dice = this.dice('diagnoses');
    while (this.#flowing && !this.connection.isClosed()) {
      // With no quorum nothing is acknowledged, and a backlog of retries would only measure this process.
      if (this.#pending.size < 50) this.diagnose(...(dice.below(2) ? TALLY : dice.pick(COMPLAINTS)));
      await delay(dice.below(GAP_MS));
    }
  }

  calm() {
    this.#flowing = false;
  }

  /** Publishes under one id until the stream acknowledges it. */
  diagnose(target, cause) {
    const id = `d-${++this.#sent}`;
    const body = JSON.stringify({ id, source: SOURCE, target, class: cause });
    const publish = async () => {
      while (!this.connection.isClosed()) {
        try {
          await this.connection.jetstream().publish(SUBJECT, body, { msgID: id, timeout: PUBLISH_TIMEOUT_MS });
          return this.acknowledged.push(target);
        } catch {
          await delay(250);
        }
      }
    };
    this.#pending.add(id);
    void publish().then(() => this.#pending.delete(id));
  }

  #answer(request) {
    const { nonce, phase, target } = request.json();
    if (phase === 'verify') this.emit('asked', target);
    // A ticket stays ill until its page has come, so that no page is ever withdrawn before it is due.
    const healthy = target.startsWith('ticket-')
      ? this.hook.pages().some((page) => targetsOf(page).includes(target))
      : target !== 'tally' && phase === 'verify';
    request.respond(JSON.stringify({ nonce, verdict: healthy ? 'healthy' : 'unhealthy' }));
  }
}
