import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { constants } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { bootId } from '../../sys/boot.js';
import { writePrivate, type Warn } from '../../sys/private-files.js';
import type { Identity } from '../../sys/processes/proc.js';
import { ifPossible } from '../../text/errors.js';
import type { Aspects } from './launch.js';
import { exitFileName, type Instance, type StopSettings } from './shim/protocol.js';

/** What the next daemon needs to know of a child. */
export interface ChildRecord extends Identity {
  readonly instance: string;
  readonly generation: string;
  readonly aspects: Aspects | null;
  readonly logOffset: number;
  readonly stop: StopSettings;
  /** It was we who froze it. */
  readonly paused: boolean;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function isRecord(value: Record<string, unknown>): value is Record<string, unknown> & ChildRecord {
  const { pid, start, instance, generation, aspects, logOffset, stop, paused } = value;
  return (
    [pid, start, logOffset].every(Number.isSafeInteger) &&
    Number(pid) > 1 &&
    typeof instance === 'string' &&
    typeof generation === 'string' &&
    typeof paused === 'boolean' &&
    (aspects === null || isObject(aspects)) &&
    isObject(stop) &&
    (stop.signal === null || (typeof stop.signal === 'string' && Object.hasOwn(constants.signals, stop.signal))) &&
    Number.isFinite(stop.graceMs)
  );
}

/** children/<name>.json. Never synced: a record means nothing after a reboot. */
export class ChildRecords {
  readonly #folder: string;
  readonly #writes = new Map<string, Promise<void>>();

  constructor(
    stateDir: string,
    private readonly variable: string,
    private readonly warn: Warn,
  ) {
    this.#folder = join(stateDir, 'children');
  }

  names(): string[] {
    return this.#namesOf('.json');
  }

  /** The exits that a shim left for us as it ended. Each is given once. */
  takeExits(): Instance[] {
    const exits: Instance[] = [];
    for (const instance of this.#namesOf(exitFileName(''))) {
      const path = join(this.#folder, exitFileName(instance));
      ifPossible(() => exits.push(JSON.parse(readFileSync(path, 'utf8')) as Instance));
      ifPossible(() => rmSync(path));
    }
    return exits;
  }

  /** Null if it is missing, garbled, of another boot, or copied from the state folder of another daemon. */
  read(name: string): ChildRecord | null {
    try {
      const value: unknown = JSON.parse(readFileSync(this.#path(name), 'utf8'));
      const ours = isObject(value) && value.bootId === bootId() && value.marker === this.variable;
      return ours && isRecord(value) ? value : null;
    } catch {
      return null;
    }
  }

  /** Writes what `current` gives, or removes the record for null: in order, after this turn, and never rejecting. */
  save(name: string, current: () => ChildRecord | null): Promise<void> {
    const write = (this.#writes.get(name) ?? Promise.resolve())
      .then(() => nextTurn())
      .then(() => {
        const record = current();
        if (!record) return rm(this.#path(name), { force: true });
        const text = JSON.stringify({ ...record, bootId: bootId(), marker: this.variable });
        return writePrivate(this.#path(name), `${text}\n`);
      })
      .catch((error: unknown) => {
        this.warn(
          'cannot record a child, so it will have to be found by its marker if its shim is killed',
          name,
          error,
        );
      });
    this.#writes.set(name, write);
    return write;
  }

  async flush(): Promise<void> {
    await Promise.all(this.#writes.values());
  }

  #namesOf(suffix: string): string[] {
    try {
      const files = readdirSync(this.#folder).filter((file) => file.endsWith(suffix));
      return files.map((file) => file.slice(0, -suffix.length));
    } catch {
      return [];
    }
  }

  #path(name: string): string {
    return join(this.#folder, `${name}.json`);
  }
}
