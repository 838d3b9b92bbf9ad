import { commandSettings, readSettings, type CommandOptions } from '../config/load.js';
import { configSchemaOf } from '../config/schema/top.js';
import type { Env } from '../config/variables.js';
import type { Settings } from '../contracts/settings.js';
import { section as probe } from '../detectors/probe/config.js';
import { section as child } from '../rungs/process/config.js';
import { DETECTORS } from './detectors.js';
import { FEATURES } from './features.js';
import { RUNGS } from './rungs.js';

const modules = await Promise.all([...RUNGS, ...DETECTORS, ...FEATURES].flatMap(({ config }) => config?.() ?? []));
const sections = [child, probe, ...modules.map(({ section }) => section)];

export const configSchema = configSchemaOf(sections);

export function loadSettings(file: string, env: Env = process.env): ReturnType<typeof readSettings> {
  return readSettings({ sections, schema: configSchema }, file, env);
}

export function settingsForCommand(argv: readonly string[], options: CommandOptions, env: Env = process.env): Settings {
  return commandSettings({ sections, schema: configSchema }, argv, options, env);
}
