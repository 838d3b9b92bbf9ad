// The short-lived worker behind loader.ts.
import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { configFile } from '../cli/find.js';
import { describeCrash } from '../sys/crash-report.js';
import { serve } from '../sys/worker/serve.js';
import { UserError } from '../text/errors.js';
import type { Answer, Loaded, Request } from './loader.js';

// Optimising the code that loads modules takes more CPU time than it saves. Reading a large file is worth it again.
setFlagsFromString('--no-opt');
const { loadSettings, settingsForCommand } = await import('./settings.js');
setFlagsFromString('--opt');

function load(request: Request): Loaded {
  if (request.kind === 'file') return loadSettings(configFile(request));
  return { settings: settingsForCommand(request.command, request), warnings: [] };
}

function read(request: Request): Answer {
  try {
    const manifest = readFileSync(new URL('../../package.json', import.meta.url), 'utf8');
    return { loaded: load(request), version: (JSON.parse(manifest) as { version: string }).version };
  } catch (error) {
    if (error instanceof UserError) return { name: error.name, message: error.message, exitCode: error.exitCode };
    throw new Error(describeCrash(error).join('\n'), { cause: error });
  }
}

serve({ read });
