import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Bucket } from '../../bus/port.js';
import type { Claim, ClaimAnswer } from '../../engine/events.js';
import { succeedsWithin } from '../../sys/pause.js';
import { SerialQueue } from '../../sys/serial-queue.js';
import { messageOf } from '../../text/errors.js';
import { GroupExpiry } from './group-expiry.js';
import {
  disagreementOf,
  EMPTY_GROUP,
  groupSchema,
  refusalOf,
  viewGroup,
  withCharge,
  type Group,
  type Member,
} from './group.js';
import type { FleetPort } from './port.js';
import { GROUP_LIMIT_MAX, type GroupSettings } from './settings.js';
import type { FleetGroup } from './views.js';

const ANSWER_WITHIN_MS = 3000;
const LOOK_EVERY_MAX_MS = 5000;
const RETRY_MS = 1000;
/** After an outage, the others get this long to enter the replicas that went down during it. */
const SETTLE_MS = 3000;
const WRITE_TRIES = 8;
const JITTER_MS = 20;
const GRANTED: ClaimAnswer = { refusal: null, detail: null };

const unreachable = (detail: string): ClaimAnswer => ({ refusal: 'fleet-unreachable', detail });

/** This daemon's entry in a group's shared record: the limits that it declares and the slots that it holds. */
export class GroupLease {
  failure: string | null = null;
  private known = EMPTY_GROUP;
  private readonly expiry = new GroupExpiry();
  /** By target, the id prefix of a charge whose grant may not have reached the engine, so that a retry costs nothing. */
  private readonly unconfirmed = new Map<string, string>();
  /** Each update begins with a read, by the end of which the engine has heard the grant before it. */
  private readonly queue = new SerialQueue();
  private nextSync: Promise<void> | null = null;
  private timer: NodeJS.Timeout | undefined;
  private renewedAt = -Infinity;
  private settledAt = -Infinity;
  private leaving = false;

  constructor(
    private readonly host: FleetPort,
    private readonly bucket: Bucket,
    private readonly name: string,
    private limits: GroupSettings,
  ) {}

  declare(limits: GroupSettings): void {
    this.limits = limits;
    void this.sync();
  }

  /** Makes the record say what the engine's state says. Never rejects: what fails is tried again. */
  sync(): Promise<void> {
    this.nextSync ??= this.queue.take(async () => {
      this.nextSync = null;
      await this.update(null);
    });
    return this.nextSync;
  }

  async claim(claim: Claim): Promise<ClaimAnswer> {
    if (claim.force) {
      void this.sync();
      return GRANTED;
    }
    let late = false;
    const answer = this.queue.take(async () => (late ? null : this.update(claim)));
    // A grant that comes later never reaches the engine's state, so the next sync drops it.
    late = !(await succeedsWithin(ANSWER_WITHIN_MS, answer));
    const given = (late ? null : await answer) ?? unreachable(this.failure ?? 'no answer came in time');
    if (given.refusal === null) this.unconfirmed.delete(claim.target);
    return given;
  }

  /** Slots that are still held stay behind, for the next daemon here to take up or for the others to expire. */
  leave(): Promise<void> {
    this.leaving = true;
    clearTimeout(this.timer);
    return this.sync();
  }

  view(): FleetGroup {
    return viewGroup(this.name, this.withMember(this.known, this.entry(this.known)));
  }

  private async update(claim: Claim | null): Promise<ClaimAnswer> {
    const { log, redactor, events } = this.host;
    const [before, failed] = [this.view(), this.failure];
    let answer: ClaimAnswer;
    try {
      answer = await this.persist(claim);
      this.failure = null;
      if (failed !== null) log.info({ group: this.name }, `group ${this.name} can be reached again`);
    } catch (error) {
      this.expiry.interrupt();
      this.failure = redactor.clean(messageOf(error));
      answer = unreachable(this.failure);
      const consequence = 'so actions that need a slot are held, and dead children are still restarted';
      if (failed === null)
        log.warn({ group: this.name }, `group ${this.name} cannot be reached, ${consequence}: ${this.failure}`);
    }
    if (failed !== this.failure || !isDeepStrictEqual(before.slots, this.view().slots)) events.emit('changed', 'fleet');
    clearTimeout(this.timer);
    const waitMs = this.failure === null ? Math.min(LOOK_EVERY_MAX_MS, this.limits.slotTtlMs / 10) : RETRY_MS;
    if (!this.leaving) this.timer = setTimeout(() => void this.sync(), waitMs).unref();
    return answer;
  }

  private async persist(claim: Claim | null): Promise<ClaimAnswer> {
    for (let tries = 1; tries <= WRITE_TRIES; tries++) {
      const answer = await this.readAndWrite(claim);
      if (answer) return answer;
      await delay(Math.random() * JITTER_MS * tries);
    }
    throw new Error('other daemons kept writing its record first');
  }

  /** Null if the record changed in between, which is also how a stale read ends. */
  private async readAndWrite(claim: Claim | null): Promise<ClaimAnswer | null> {
    // A key cannot end with a dot, or have two in a row.
    const key = this.name.replaceAll('.', '=');
    const entry = await this.bucket.get(key);
    const stored = !entry || entry.deleted ? EMPTY_GROUP : groupSchema.safeParse(entry.body).data;
    if (!stored) throw new Error(`key ${key} of the groups' bucket is damaged, or from a newer remedyd`);
    const now = performance.now();
    if (this.failure !== null) this.settledAt = now + SETTLE_MS;
    const { group, expired } = this.expiry.look(stored, now);
    const own = this.entry(stored);
    const current = this.withMember(group, own);
    const { answer, granted } = claim ? this.decide(claim, current, own, now) : { answer: GRANTED, granted: null };
    let next = granted ?? current;
    if (this.leaving && own.slots.length === 0)
      next = { ...next, members: next.members.filter(({ id }) => id !== own.id) };

    const due = now - this.renewedAt >= this.limits.slotTtlMs / 4;
    if (granted || due || !isDeepStrictEqual(next.members, stored.members)) {
      const members = next.members.map((each) => (each.id === own.id ? { ...each, stamp: randomUUID() } : each));
      if (!(await this.bucket.put(key, { ...next, members }, entry?.revision ?? 0))) return null;
      this.renewedAt = now;
    }
    this.learn(next, expired);
    return answer;
  }

  private decide(claim: Claim, group: Group, own: Member, now: number): { answer: ClaimAnswer; granted: Group | null } {
    const { target, charge } = claim;
    const series = this.unconfirmed.get(target) ?? randomUUID();
    const unpaid = { ...group, charges: group.charges.filter(({ id }) => !id.startsWith(series)) };
    const holds = own.slots.some((slot) => slot.target === target);
    const refusal = refusalOf(this.name, unpaid, holds, charge);
    if (refusal) return { answer: refusal, granted: null };
    if (now < this.settledAt) return { answer: unreachable('the cluster has only just come back'), granted: null };
    const slots = holds ? own.slots : [...own.slots, { target, forced: false, sinceMs: Date.now() }];
    const granted = this.withMember(unpaid, { ...own, slots });
    if (!charge) return { answer: GRANTED, granted };
    this.unconfirmed.set(target, series);
    // Under the id of the charge that it replaces, it would have that one's age.
    return { answer: GRANTED, granted: withCharge(granted, `${series}.${Math.round(now)}`) };
  }

  /** Our entry as it should be: exactly the slots that the engine holds, whatever `group` says. */
  private entry(group: Group): Member {
    const { idPrefix: id, loop } = this.host;
    const before = group.members.find((member) => member.id === id);
    const listed = new Map(before?.slots.map((slot) => [slot.target, slot]));
    const slots: Member['slots'] = [];
    for (const [target, { slot }] of loop.state.targets) {
      if (slot !== this.name || slots.length >= GROUP_LIMIT_MAX) continue;
      slots.push(listed.get(target) ?? { target, forced: true, sinceMs: Date.now() });
    }
    return { id, daemon: this.host.settings().name, stamp: before?.stamp ?? '', ...this.limits, slots };
  }

  private withMember(group: Group, own: Member): Group {
    const at = group.members.findIndex(({ id }) => id === own.id);
    return { ...group, members: at < 0 ? [...group.members, own] : group.members.with(at, own) };
  }

  private learn(group: Group, expired: readonly Member[]): void {
    const { log, idPrefix } = this.host;
    const disagreement = disagreementOf(this.name, group);
    if (disagreement !== null && disagreement !== disagreementOf(this.name, this.known))
      log.warn({ group: this.name }, disagreement);
    for (const { id, daemon, slots } of expired) {
      if (id === idPrefix || slots.length === 0) continue;
      const targets = slots.map(({ target }) => target).join(', ');
      log.warn(
        { group: this.name },
        `the slots of silent daemon ${daemon} in group ${this.name} have expired, though ${targets} may still be down`,
      );
    }
    this.known = group;
  }
}
