import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Log } from '../../../contracts/log.js';
import { writePrivate } from '../../../sys/private-files.js';
import { SerialQueue } from '../../../sys/serial-queue.js';
import { codeOf, messageOf } from '../../../text/errors.js';
import { refusal } from './declaration.js';

const SWAP_SUFFIX = '.swap.json';
const NAMES_FILE = 'names.json';
const MAX_NAMES = 512;

const swapSchema = z.object({
  target: z.string(),
  /** The name that the old container gives up and the new one takes. */
  name: z.string().regex(/^[\w.-]+$/),
  phase: z.enum(['creating', 'switching', 'trial', 'restoring']),
  /** The last verified container. */
  fallback: z.string(),
  restartPolicy: z.object({ Name: z.string(), MaximumRetryCount: z.number().optional() }),
  /** The container that had the name: the fallback, or one that was itself still on trial. */
  replaced: z.string(),
  /** Its status when the swap began. */
  status: z.string(),
  next: z.string().nullable(),
  /** Whether the fallback goes as soon as the new container has started. */
  commitAtOnce: z.boolean(),
  /** While restoring: the fallback's last start before that. Once this has changed, it is not started again. */
  lastStart: z.string().nullable(),
});
const namesSchema = z.array(z.tuple([z.string(), z.string()]));

/** One exchange of containers that is under way. It holds names and ids, and nothing from a declaration. */
export type Swap = Readonly<z.infer<typeof swapSchema>>;

/** The files in `<state>/containers`. */
export class SwapRecords {
  readonly #folder: string;
  readonly #naming = new SerialQueue();

  constructor(
    stateDir: string,
    private readonly log: Log,
  ) {
    this.#folder = join(stateDir, 'containers');
  }

  async all(): Promise<Swap[]> {
    const files = await readdir(this.#folder).catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT') return [];
      throw refusal(`cannot read the records of redeploys: ${messageOf(error)}`, error);
    });
    const swaps = files.filter((file) => file.endsWith(SWAP_SUFFIX)).map((file) => this.#read(file, swapSchema));
    return (await Promise.all(swaps)).filter((swap) => swap !== null);
  }

  async save(swap: Swap): Promise<void> {
    try {
      await writePrivate(join(this.#folder, swap.name + SWAP_SUFFIX), JSON.stringify(swap), { sync: true });
    } catch (error) {
      throw refusal(`cannot record the redeploy of ${swap.name}: ${messageOf(error)}`, error);
    }
  }

  /** For the steps that a full disk must not hold up, since they bring a container back. */
  async saveIfPossible(swap: Swap): Promise<void> {
    await this.save(swap).catch((error: unknown) => this.#warn(error, 'the swap goes on without its record'));
  }

  async drop(swap: Swap): Promise<void> {
    await rm(join(this.#folder, swap.name + SWAP_SUFFIX), { force: true }).catch((error: unknown) =>
      this.#warn(error, 'the record of a finished swap stays'),
    );
  }

  /** A container that shares another's network knows it by id alone, and the engine forgets an id with its container. */
  remember(name: string, ids: readonly string[]): Promise<void> {
    const add = async (): Promise<void> => {
      const others = (await this.#read(NAMES_FILE, namesSchema))?.filter(([id]) => !ids.includes(id)) ?? [];
      const names = [...others, ...ids.map((id) => [id, name])].slice(-MAX_NAMES);
      await writePrivate(join(this.#folder, NAMES_FILE), JSON.stringify(names), { sync: true });
    };
    return this.#naming
      .take(add)
      .catch((error: unknown) => this.#warn(error, `containers on the network of ${name} may not find it again`));
  }

  async formerName(id: string): Promise<string | undefined> {
    return new Map(await this.#read(NAMES_FILE, namesSchema)).get(id);
  }

  async #read<T>(file: string, schema: z.ZodType<T>): Promise<T | null> {
    try {
      return schema.parse(JSON.parse(await readFile(join(this.#folder, file), 'utf8')));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') this.#warn(error, `${file} is unreadable, and is ignored`);
      return null;
    }
  }

  #warn(error: unknown, consequence: string): void {
    this.log.warn({ folder: this.#folder, cause: messageOf(error) }, consequence);
  }
}
