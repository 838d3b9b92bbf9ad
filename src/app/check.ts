import { configFile } from '../cli/find.js';
import { print } from '../cli/output.js';
import type { CommonOptions } from '../cli/registry.js';
import { ConfigError } from '../config/problems.js';
import { counted } from '../text/counted.js';
import { loadSettings } from './settings.js';

export function check(options: CommonOptions): void {
  const file = configFile(options);
  try {
    const { settings, warnings } = loadSettings(file);
    const targets = [...settings.targets.keys()];
    print(options, { valid: true, file, targets, errors: [], warnings }, () => [
      ...warnings.map((warning) => `warning: ${warning}`),
      `${file} is valid, with ${counted(targets.length, 'target')}`,
    ]);
  } catch (error) {
    if (!options.json || !(error instanceof ConfigError)) throw error;
    print(options, { valid: false, file, targets: [], errors: error.message.split('\n'), warnings: [] }, () => []);
    process.exitCode = 2;
  }
}
