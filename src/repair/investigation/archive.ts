import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Investigation } from '../../contracts/investigation-views.js';
import { readOrEmpty } from '../../payload/files.js';
import { writePrivate } from '../../sys/private-files.js';
import { codeOf } from '../../text/errors.js';
import { jsonFields } from '../../text/json.js';

const KEEP = 500;
const VERSION = 1;
const ID = /^\d{1,15}$/;

const folderOf = (stateDir: string): string => join(stateDir, 'investigations');

/** Null if there is none, or its file is damaged: it can always be made again. */
export async function readInvestigation(stateDir: string, incident: string): Promise<Investigation | null> {
  if (!ID.test(incident)) return null;
  const text = await readOrEmpty(join(folderOf(stateDir), `${incident}.json`));
  const { v, investigation } = jsonFields(text) as { v?: unknown; investigation?: Investigation };
  return v === VERSION && investigation?.incident === incident ? investigation : null;
}

/** Keeps this one, those of `open` incidents, and the newest of the rest. */
export async function writeInvestigation(
  stateDir: string,
  investigation: Investigation,
  open: ReadonlySet<string>,
  keep = KEEP,
): Promise<void> {
  const folder = folderOf(stateDir);
  // Not its parents: a state folder that was removed must not come back without its lock.
  await mkdir(folder, 0o700).catch((error: unknown) => {
    if (codeOf(error) !== 'EEXIST') throw error;
  });
  await writePrivate(join(folder, `${investigation.incident}.json`), JSON.stringify({ v: VERSION, investigation }), {
    sync: true,
  });

  const ids = (await readdir(folder)).map((name) => name.replace(/\.json$/, '')).filter((id) => ID.test(id));
  const old = ids.sort((a, b) => Number(b) - Number(a)).slice(keep);
  for (const id of old)
    if (id !== investigation.incident && !open.has(id)) await rm(join(folder, `${id}.json`), { force: true });
}
