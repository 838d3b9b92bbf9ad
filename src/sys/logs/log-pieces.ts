import { existsSync, renameSync, rmSync } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { PRIVATE_FILE } from '../private-files.js';
import { runForStatus } from '../run-program.js';
import { sidePath } from './log-read.js';

/** How far a piece may exceed maxBytes, so that a log just over its limit makes one piece and not two. */
export const PIECE_SLACK = 1.25;
const COPY_BYTES = 256 * 1024;
const COLLAPSE_TIMEOUT_MS = 8000;

export async function copyRange(
  source: FileHandle,
  from: number,
  to: number,
  path: string,
  flags: 'w' | 'a',
): Promise<void> {
  const buffer = Buffer.allocUnsafe(COPY_BYTES);
  const piece = await open(path, flags, PRIVATE_FILE);
  try {
    for (let at = from; at < to;) {
      const { bytesRead } = await source.read(buffer, 0, Math.min(COPY_BYTES, to - at), at);
      if (bytesRead === 0) throw new Error('the log was truncated while it was being copied');
      await piece.appendFile(buffer.subarray(0, bytesRead));
      at += bytesRead;
    }
  } finally {
    await piece.close();
  }
}

/** Copies the newest `keep` pieces of a range, calling `add` with each file and its end, oldest first. */
export async function copyPieces(
  source: FileHandle,
  path: string,
  range: { from: number; to: number; maxBytes: number; keep: number },
  add: (file: string, end: number) => void,
): Promise<void> {
  const { from, to, maxBytes, keep } = range;
  const count = Math.ceil((to - from) / (maxBytes * PIECE_SLACK));
  const edge = (piece: number): number => from + Math.round(((to - from) * piece) / count);
  const temporary = sidePath(path, 'piece');
  try {
    for (let piece = Math.max(0, count - keep); piece < count; piece++) {
      await copyRange(source, edge(piece), edge(piece + 1), temporary, 'w');
      add(temporary, edge(piece + 1));
    }
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Removes the pieces after the first `keep`. */
export function dropPieces(path: string, keep: number): void {
  for (let piece = keep + 1; existsSync(`${path}.${piece}`); piece++) rmSync(`${path}.${piece}`);
}

/** Makes `file` the newest piece. */
export function pushPiece(path: string, file: string, keep: number): void {
  dropPieces(path, keep - 1);
  for (let piece = keep - 1; piece >= 1; piece--)
    if (existsSync(`${path}.${piece}`)) renameSync(`${path}.${piece}`, `${path}.${piece + 1}`);
  renameSync(file, `${path}.1`);
}

/** Removes whole blocks from the front of a file, atomically for its writers. False if the system cannot. */
export async function collapse(path: string, bytes: number): Promise<boolean> {
  const argv = ['fallocate', '--collapse-range', '--offset', '0', '--length', String(bytes), path];
  const ending = await runForStatus({ argv, env: { PATH: process.env.PATH }, timeoutMs: COLLAPSE_TIMEOUT_MS });
  return ending.kind === 'done' && ending.result === 0;
}
