// Every CLI verb loads this file, so it must not import zod.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ConfigError, fatal } from './problems.js';
import { decode, readBytes } from './read-text.js';
import { parseSyntax } from './syntax.js';
import { YamlTree } from './tree.js';
import { fillVariables, resolvePath, type Env } from './variables.js';

export const DEFAULT_STATE_DIR = '.remedyd';
const FILE_NAMES = ['remedyd.yaml', 'remedyd.yml', 'remedyd.json'];

/** An absolute path. A given file is returned even if it is missing, so that reading it names the cause. */
export function findConfigFile(given: string | undefined, cwd: string): string | null {
  if (given !== undefined) return resolve(cwd, given);
  return FILE_NAMES.map((name) => resolve(cwd, name)).find((file) => existsSync(file)) ?? null;
}

/**
 * The state folder, however broken the rest of the file is: a daemon outlives a bad edit. It throws only where a guess
 * could lead to another daemon, when the file cannot be read or `state` itself needs an unset variable.
 */
export function stateDirOf(file: string, env: Env = process.env): string {
  const text = decode(readBytes(file));
  const written = stateIn(file, text, () => stateIn(file, stateLineOf(text), () => undefined));
  const { text: state, faults } = fillVariables(written ?? DEFAULT_STATE_DIR, env);
  if (faults.length > 0) throw fatal(file, `state: ${faults.join('; ')}`);
  return resolvePath(dirname(file), state.trim() === '' ? DEFAULT_STATE_DIR : state, env);
}

function stateIn(file: string, text: string, ifBroken: () => string | undefined): string | undefined {
  try {
    const tree = new YamlTree(file, parseSyntax(file, text));
    const entry = tree.top().get('state');
    const value = entry && tree.valueOf(entry, ['state'], (written) => written);
    return typeof value === 'string' ? value : undefined;
  } catch (error) {
    if (error instanceof ConfigError) return ifBroken();
    throw error;
  }
}

function stateLineOf(text: string): string {
  const pattern = text.trimStart().startsWith('{') ? /"state"\s*:\s*"(?:[^"\\\n]|\\.)*"/ : /^["']?state["']? *:.*/m;
  return pattern.exec(text)?.[0] ?? '';
}
