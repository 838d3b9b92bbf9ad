import { markerOf, type Marker } from '../../sys/processes/marker.js';
import { allProcesses, argumentsOf, isAlive, type Entry, type Identity } from '../../sys/processes/proc.js';
import type { ChildRecord } from './records.js';

export interface Marked extends Entry {
  readonly marker: Marker;
}

export interface Unhosted extends Identity {
  readonly instance: string;
  readonly generation: string;
}

/** Every process that carries this state folder's marker, oldest first. It reads the environment of all there are. */
export function findMarked(variable: string): Marked[] {
  const marked = allProcesses().flatMap((entry) => {
    const marker = entry.pid === process.pid ? null : markerOf(entry.pid, variable);
    return marker ? { ...entry, marker } : [];
  });
  return marked.sort((a, b) => a.start - b.start || a.pid - b.pid);
}

/**
 * The live child that no shim knows, by its record or else among the target's `marked` processes. `commands` gives what
 * it may have been started as.
 */
export async function findChild(
  record: ChildRecord | null,
  marked: readonly Marked[],
  commands: (generation: string) => Promise<readonly (readonly string[])[]>,
): Promise<Unhosted | null> {
  if (record && isAlive(record)) return record;
  for (const entry of marked) {
    const { pid, start, marker } = entry;
    if (marker.role !== 'child' || pid !== entry.session) continue;
    const child = { pid, start, instance: marker.instance, generation: marker.generation };
    if (pid === marker.likelyPid) return child;
    if (isDescendant(entry, marked, record)) continue;
    const line = argumentsOf(pid).join(' ');
    if ((await commands(marker.generation)).some((argv) => runs(line, argv))) return child;
  }
  return null;
}

/** A grandchild that called setsid also leads a session and carries the marker. */
function isDescendant(entry: Marked, marked: readonly Marked[], record: ChildRecord | null): boolean {
  const { instance, likelyPid } = entry.marker;
  return (
    entry.forkedOnly ||
    marked.some((other) => other.marker.instance === instance && other.start < entry.start) ||
    (record?.instance === instance && record.pid >= likelyPid && record.pid < entry.pid)
  );
}

/** Allows for an interpreter in front of a script, and for a shell that replaced itself with its last command. */
function runs(line: string, argv: readonly string[]): boolean {
  const plain = (text: string): string => text.replace(/["']/g, '').replace(/\s+/g, ' ').trim();
  const seen = plain(line);
  const script = argv[1] === '-c' ? plain(argv[2] ?? '') : null;
  const commands = [plain(argv.join(' ')), ...(script ? [script.split(/(?:^| )exec /).at(-1) ?? script] : [])];
  return commands.some((command) => seen === command || seen.endsWith(` ${command}`) || seen.endsWith(`/${command}`));
}
