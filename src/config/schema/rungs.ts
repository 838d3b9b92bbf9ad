import { z } from 'zod';
import { EXEC_COMMANDS } from '../../contracts/rung-settings.js';
import { BUILT_IN_RUNGS } from '../../contracts/rungs.js';
import { SUBJECT_TOKEN } from '../../contracts/subjects.js';
import { ACTIONS } from '../../contracts/words.js';
import { command, duration, environment, listOf, matching, oneOf, optional, path, section } from './values.js';

export const subjectToken = matching(SUBJECT_TOKEN, 'up to 64 letters, digits, "_" and "-"');
export const actions = listOf(oneOf(ACTIONS)).transform((listed) => [...new Set(listed)]);

export const controllerSchema = z.strictObject({
  name: subjectToken.describe('Requests go to remedyd.act.<name>.'),
  ...optional({ actions: actions.describe('What it may be asked to do.'), timeout: duration }),
});

export const execSchema = section({
  status: command,
  logs: command,
  restart: command,
  shed: command,
  unshed: command,
  redeploy: command,
  cwd: path,
  env: environment,
  timeout: duration.describe('How long one command may run.'),
  every: duration.describe('How often status is run unasked.'),
}).superRefine((exec, context) => {
  const refuse = (message: string, ...at: string[]): void => context.addIssue({ code: 'custom', message, path: at });
  if (exec.shed && !exec.unshed) refuse('needs unshed, because every shed must end', 'shed');
  if (!EXEC_COMMANDS.some((name) => exec[name])) refuse(`needs at least one of ${EXEC_COMMANDS.join(', ')}`);
  else if (exec.every && !exec.status) refuse('needs status, the command that it runs', 'every');
});
export type ExecConfig = z.output<typeof execSchema>;

const RESERVED: readonly string[] = [...BUILT_IN_RUNGS, 'pidfile'];

// A name of digits alone would lose its place in an object, and the order of `custom` is that of the ladder.
export const actuatorName = z
  .string()
  .regex(/^[A-Za-z][\w.-]{0,63}$/, 'a name is up to 64 letters, digits, "_", "-" and ".", and starts with a letter')
  .refine((name) => !RESERVED.includes(name), 'this name is reserved for a part of remedyd')
  .meta({ not: { enum: [...RESERVED] } });

export const actuatorSchema = z.strictObject({
  module: path.describe('A JavaScript module whose default export makes the actuator.'),
  ...optional({ options: z.unknown().describe('Handed to the module.'), timeout: duration }),
});
