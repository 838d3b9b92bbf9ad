import { allProcesses, childrenOf, readProcess, type Entry, type Identity } from '../../../sys/processes/proc.js';
import type { Label, Tags } from './tag.js';

/** What is known of one tree. */
export interface Tree {
  readonly matches: (label: Label) => boolean;
  /** Whether its orphans come to this shim. Otherwise they could be anywhere. */
  readonly parented: boolean;
  /** By pid, the start of each process that was last seen in it. */
  known: Map<number, number>;
}

/** Finds the members of trees. What it reads holds until the event loop turns, so a thousand stops share one look. */
export class Trees {
  /** The children that we started or have given a tree to. */
  readonly placed = new Set<number>();
  #orphans: Entry[] | null = null;
  #everything: Entry[] | null = null;
  #labels = new Map<number, { readonly start: number; readonly label: Label | 'released' }>();
  #expires = false;

  constructor(private readonly tags: Tags) {}

  /** Something has ended or was signalled. */
  refresh(): void {
    this.#orphans = this.#everything = null;
    this.#labels.clear();
  }

  /** The live members, oldest first. */
  members(tree: Tree): Entry[] {
    if (!this.#expires)
      setImmediate(() => {
        this.#expires = false;
        this.refresh();
      });
    this.#expires = true;
    const known = [...tree.known].flatMap(([pid, start]) => {
      const entry = readProcess(pid);
      return entry?.start === start ? entry : [];
    });
    const candidates = tree.parented ? this.#readOrphans() : (this.#everything ??= allProcesses());
    const labelled = candidates.filter((entry) => {
      const label = this.#labelOf(entry);
      return label !== 'released' && tree.matches(label);
    });
    // Nobody can join a session, so one that has a member of the tree holds nothing else.
    const sessions = new Set(
      [...known, ...labelled].filter((each) => !this.isReleased(each)).map(({ session }) => session),
    );
    const found = new Map<number, Entry>();
    const queue = [...known, ...labelled, ...candidates.filter(({ session }) => sessions.has(session))];
    for (const entry of queue) {
      if (found.has(entry.pid) || this.isReleased(entry)) continue;
      found.set(entry.pid, entry);
      for (const pid of childrenOf(entry.pid)) queue.push(...[readProcess(pid) ?? []].flat());
    }
    const members = [...found.values()].sort((a, b) => a.start - b.start || a.pid - b.pid);
    tree.known = new Map(members.map(({ pid, start }) => [pid, start]));
    return members;
  }

  /** Our orphans that carry no label at all, as after `su -`, which resets limits and environment alike. */
  nameless(): Entry[] {
    return this.#readOrphans().filter((entry) => {
      const label = this.#labelOf(entry);
      return label !== 'released' && label.tag === 0n && !label.marked;
    });
  }

  isReleased(entry: Identity): boolean {
    return this.#labelOf(entry) === 'released';
  }

  /** Only we take children off our own list, so unlike anybody else's it is exact. Orphans join the first thread's. */
  #readOrphans(): Entry[] {
    for (let complete = this.#orphans !== null; !complete;) {
      const pids = childrenOf(process.pid, [process.pid]).filter((pid) => !this.placed.has(pid));
      this.#orphans = pids.flatMap((pid) => readProcess(pid) ?? []);
      // One that ended before we could read it may have left us a child that the list was too early for.
      complete =
        this.#orphans.length === pids.length ||
        childrenOf(process.pid, [process.pid]).every((pid) => this.placed.has(pid) || pids.includes(pid));
    }
    return this.#orphans ?? [];
  }

  #labelOf({ pid, start }: Identity): Label | 'released' {
    const read = this.#labels.get(pid);
    const label = read?.start === start ? read.label : this.tags.read(pid);
    this.#labels.set(pid, { start, label });
    return label;
  }
}
