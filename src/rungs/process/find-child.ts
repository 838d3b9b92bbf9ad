import type { Host } from '../../sys/processes/host.js';
import type { Marker } from '../../sys/processes/marker.js';
import { isAlive, type Entry, type Identity } from '../../sys/processes/table.js';
import type { ChildRecord } from './records.js';

export interface LookResult extends Identity {
  readonly instance: string;
  readonly generation: string;
  /** Null if it was found by its marker alone. */
  readonly record: ChildRecord | null;
}

/** The live child of a target, by its record or else its marker. `commands` gives what it may have been started as. */
export async function findChild(
  host: Host,
  name: string,
  record: ChildRecord | null,
  commands: (generation: string) => Promise<readonly (readonly string[])[]>,
): Promise<LookResult | null> {
  if (record && isAlive(host.table, record)) return { ...record, record };
  const marked = host.table.select(({ marker }) => marker?.target === name && marker.role === 'child');
  for (const entry of marked.sort((a, b) => a.start - b.start || a.pid - b.pid)) {
    const { pid, start, marker } = entry;
    if (!marker || pid !== entry.session || pid === process.pid) continue;
    const sighting = { pid, start, instance: marker.instance, generation: marker.generation, record: null };
    if (pid === marker.likelyPid) return sighting;
    if (isDescendant(entry, marker, marked, record)) continue;
    const line = host.table.commandLine(pid);
    if ((await commands(marker.generation)).some((argv) => runs(line, argv))) return sighting;
  }
  return null;
}

/** A grandchild that called setsid also leads a session and carries the marker. */
function isDescendant(entry: Entry, marker: Marker, marked: Entry[], record: ChildRecord | null): boolean {
  const { instance, likelyPid } = marker;
  return (
    entry.forkedOnly ||
    marked.some((other) => other.marker?.instance === instance && other.start < entry.start) ||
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
