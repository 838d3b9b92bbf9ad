import { commandSettings, readSettings, type CommandOptions } from '../config/load.js';
import { configSchemaOf } from '../config/schema/top.js';
import type { Env } from '../config/variables.js';
import type { Settings } from '../contracts/settings.js';
import { FEATURES } from './features.js';

const modules = await Promise.all(FEATURES.flatMap(({ config }) => config?.() ?? []));
const sections = modules.map(({ section }) => section);

export const configSchema = configSchemaOf(sections);

export function loadSettings(file: string, env: Env = process.env): ReturnType<typeof readSettings> {
  return readSettings({ sections, schema: configSchema }, file, env);
}

export function settingsForCommand(argv: readonly string[], options: CommandOptions, env: Env = process.env): Settings {
  return commandSettings({ sections, schema: configSchema }, argv, options, env);
}
