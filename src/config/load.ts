import { basename, dirname, resolve } from 'node:path';
import type { z } from 'zod';
import type { Settings } from '../contracts/settings.js';
import { OWN_SOURCES } from '../contracts/words.js';
import { printable } from '../text/printable.js';
import { crossCheck } from './cross-checks.js';
import { damageOf } from './loaded.js';
import { faultOfExecutable } from './on-disk.js';
import { ConfigError, formatPath } from './problems.js';
import { resolveSettings } from './resolve.js';
import { configSchemaOf, type Config } from './schema/top.js';
import type { AnySection } from './section.js';
import { readSource } from './source.js';
import { validate } from './validate.js';
import type { Env } from './variables.js';
import { findWarnings } from './warnings.js';

export interface CommandOptions {
  readonly cwd: string;
  /** Written as in the configuration. */
  readonly listen?: string | undefined;
  readonly state?: string | undefined;
}

/** Turns what was written into settings, with the sections of the capabilities that are built in. */
export class ConfigReader {
  readonly schema: z.ZodType<Config>;

  constructor(private readonly sections: readonly AnySection[]) {
    this.schema = configSchemaOf(sections);
  }

  /** Reads and checks a configuration. Throws a ConfigError with one line for each problem. */
  file(file: string, env: Env = process.env): { settings: Settings; warnings: string[] } {
    const { sections, schema } = this;
    const source = readSource(file, env, sections);
    const { config, problems } = validate(schema, source.data, source.problems);
    const settings = resolveSettings(sections, config, resolve(file), dirname(file), env, source.filled);
    const loaded = { config, settings, quote: source.quote, env };

    const all = [...problems, ...crossCheck(loaded, damageOf(problems), sections)];
    if (all.length > 0) throw new ConfigError(source.format(all));
    return { settings, warnings: source.format([...findWarnings(loaded, sections)]) };
  }

  /** The settings for `remedyd run -- COMMAND`: one target, named after its executable. */
  command(argv: readonly string[], { cwd, listen, state }: CommandOptions, env: Env = process.env): Settings {
    const [executable] = argv;
    if (!executable?.trim()) throw new ConfigError(['expected a command after --']);

    const targets = { [targetNameFor(executable)]: { process: { command: argv } } };
    const { config, problems } = validate(this.schema, { listen, state, targets }, []);
    const lines = problems.map(
      ({ path, message }) => `${path.length === 1 ? '--' : ''}${formatPath(path)}: ${message}`,
    );
    const fault = faultOfExecutable(executable, cwd, env.PATH);
    if (fault) lines.push(printable(`cannot run the command: ${fault}`));
    if (lines.length > 0) throw new ConfigError(lines);
    return resolveSettings(this.sections, config, null, cwd, env, []);
  }
}

function targetNameFor(executable: string): string {
  const name = basename(executable)
    .replace(/[^\w.-]+/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, 64);
  return name === '' || name === OWN_SOURCES.daemon ? 'command' : name;
}
