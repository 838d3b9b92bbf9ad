import { z } from 'zod';
import * as v from '../../config/schema/values.js';
import type { TargetSection } from '../../config/section.js';
import { NEEDS_ONE_TARGET } from '../../config/target-scope.js';
import { rung } from '../../contracts/rungs.js';
import { secretsOfCommands } from '../../contracts/secrets.js';
import { didYouMean } from '../../contracts/suggest.js';
import { processActions, processMembers } from './actuator.js';

/** How long a call may take beyond the longest stop that it waits for. */
const BEYOND_GRACE_MS = 60_000;

const SIGNALS = ['TERM', 'INT', 'QUIT', 'HUP', 'KILL', 'USR1', 'USR2', 'WINCH', 'ABRT', 'ALRM', 'PWR'] as const;
const SIGNAL_NAMES = SIGNALS.map((name) => `SIG${name}` as const);

const signal = v.scalar<NodeJS.Signals>(
  "a signal's name",
  v.orVariable({ enum: [...SIGNAL_NAMES, ...SIGNALS] }),
  (value) => {
    const name = value.replace(/^(SIG)?/, 'SIG');
    const hint = didYouMean(name.replace(/^SIGsig/i, 'SIG'), SIGNAL_NAMES);
    return (
      SIGNAL_NAMES.find((known) => known === name) ??
      new v.InvalidValue(`expected one of ${SIGNAL_NAMES.join(', ')}${hint}`)
    );
  },
);

const processSchema = z.strictObject({
  command: v.command,
  ...v.optional({
    cwd: v.path,
    env: v.environment,
    inheritEnv: v.flag.describe("Whether the command also gets the daemon's environment."),
    restart: v.oneOf(['always', 'on-failure']).describe('on-failure leaves a clean exit alone.'),
    stop: v.fields({ signal, grace: v.durationOrZero }),
    logs: v.fields({ maxSize: v.size, keep: v.numberIn('integer', 0, 1000) }),
  }),
});

const keys = { process: processSchema.describe('Run the target as a child of the daemon.') };

export const section: TargetSection<typeof keys> = {
  keys: () => ({ target: keys }),
  commands: ['targets.*.process.command'],
  resolveTarget: ({ process: own }, { absolute }) => ({
    process: own
      ? {
          argv: own.command,
          cwd: absolute(own.cwd ?? '.'),
          env: own.env ?? {},
          inheritEnv: own.inheritEnv ?? true,
          restart: own.restart ?? 'always',
          stop: { signal: own.stop?.signal ?? 'SIGTERM', graceMs: own.stop?.grace ?? 10_000 },
          logs: { maxBytes: own.logs?.maxSize ?? 10 * 1024 * 1024, keep: own.logs?.keep ?? 3 },
        }
      : null,
  }),

  rungs(target, { targets }) {
    const { process, shed } = target;
    const actions = processActions(target, targets);
    const stopped = [process, ...shed.stop.map((name) => targets.get(name)?.process)];
    const graceMs = stopped.reduce((longest, it) => Math.max(longest, it?.stop.graceMs ?? 0), 0);
    const more = { sheds: processMembers(target, targets), ...(process && { queries: ['compare'] as const }) };
    return actions.length > 0 ? [rung('process', actions, graceMs + BEYOND_GRACE_MS, more)] : [];
  },

  targetSecrets: ({ process }) => secretsOfCommands(process?.env, process?.argv),
  targetProblems: ({ pattern, process }) =>
    pattern && process ? [{ path: ['process'], message: NEEDS_ONE_TARGET }] : [],
  targetWarnings({ process }, { checkPath, checkProgram }) {
    if (!process) return [];
    const noFolder = checkPath(['process', 'cwd'], process.cwd, 'folder');
    return noFolder.length > 0 ? noFolder : checkProgram(['process', 'command'], process.argv, process);
  },
};
