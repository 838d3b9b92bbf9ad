import { z } from 'zod';
import { PLAIN_NAME } from '../../contracts/patterns.js';
import { EXEC_COMMANDS } from '../../contracts/rung-settings.js';
import { didYouMean } from '../../contracts/suggest.js';
import { OWN_SOURCES } from '../../contracts/words.js';
import type { TargetFeatureConfig } from '../section.js';
import { jobSchema, proxySchema } from './detectors.js';
import { containerSchema, cpus } from './docker.js';
import { httpHeaders, httpUrl, remoteAddress } from './network.js';
import { policySchema } from './policy.js';
import { actuatorName, controllerSchema, execSchema } from './rungs.js';
import {
  anyText,
  command,
  duration,
  durationOrZero,
  environment,
  exactlyOneOf,
  flag,
  InvalidValue,
  listOf,
  matching,
  NAME_RULE,
  numberIn,
  oneOf,
  optional,
  orVariable,
  path,
  scalar,
  section,
  size,
  text,
} from './values.js';

export const nameOrPattern = z
  .string()
  .regex(/^[A-Za-z0-9*][\w.*-]{0,63}$/, `${NAME_RULE}; a "*" makes it a pattern`)
  .refine((name) => name !== OWN_SOURCES.daemon, 'this name is reserved for the daemon itself')
  .meta({ not: { const: OWN_SOURCES.daemon } });

const targetNames = listOf(text("a target's name"));

const SIGNALS = ['TERM', 'INT', 'QUIT', 'HUP', 'KILL', 'USR1', 'USR2', 'WINCH', 'ABRT', 'ALRM', 'PWR'] as const;
const SIGNAL_NAMES = SIGNALS.map((name) => `SIG${name}` as const);

const signal = scalar<NodeJS.Signals>(
  "a signal's name",
  orVariable({ enum: [...SIGNAL_NAMES, ...SIGNALS] }),
  (value) => {
    const name = value.replace(/^(SIG)?/, 'SIG');
    const hint = didYouMean(name.replace(/^SIGsig/i, 'SIG'), SIGNAL_NAMES);
    return (
      SIGNAL_NAMES.find((known) => known === name) ??
      new InvalidValue(`expected one of ${SIGNAL_NAMES.join(', ')}${hint}`)
    );
  },
);

const processSchema = z.strictObject({
  command,
  ...optional({
    cwd: path,
    env: environment,
    inheritEnv: flag.describe("Whether the command also gets the daemon's environment."),
    restart: oneOf(['always', 'on-failure']).describe('on-failure leaves a clean exit alone.'),
    stop: section({ signal, grace: durationOrZero }),
    logs: section({ maxSize: size, keep: numberIn('integer', 0, 1000) }),
  }),
});
export type ProcessConfig = z.output<typeof processSchema>;

const SERVER_NAME = /^(?![\d.]+$)[\w-]+(\.[\w-]+)*$/;

const probeSchema = exactlyOneOf(
  ['http', 'tcp', 'exec'],
  section({
    http: httpUrl,
    tcp: remoteAddress,
    exec: command,
    headers: httpHeaders.describe('Sent with each request of an http probe. Host is one of them.'),
    tls: section({
      ca: path.describe('The certificates to trust, in PEM form.'),
      servername: matching(SERVER_NAME, 'a host name with no port, and not an IP address').describe(
        'The name to ask for and to verify. By default, that in the Host header.',
      ),
    }),
    every: duration,
    timeout: duration,
    failures: numberIn('integer', 1, 100_000).describe('Failures in a row that mean the target is down.'),
    slow: duration.describe('An answer that takes longer than this is slow.'),
    startup: durationOrZero.describe('How long a new process may take to pass.'),
  }),
);
export type ProbeConfig = z.output<typeof probeSchema>;

const instancesSchema = section({
  max: numberIn('integer', 1, 100_000).describe('How many instances are known at once.'),
  ttl: duration.describe('How long an idle instance is remembered.'),
  caps: section({ max: numberIn('integer', 1, 100_000), window: duration }).describe(
    'The cap that all instances share.',
  ),
});

export const coreTargetSchema = policySchema.extend(
  optional({
    process: processSchema.describe('Run the target as a child of the daemon.'),
    controller: controllerSchema.describe('Ask the orchestrator that owns the target.'),
    exec: execSchema.describe('Commands that reach the target through another controller.'),
    custom: z.record(actuatorName, z.unknown()).describe("The target's options for each actuator of your own."),
    docker: containerSchema.describe('The container that the target runs in.'),
    pidfile: path.describe('Observe a process that the daemon did not start.'),
    accessLog: listOf(path).describe('Access logs to follow for failing routes.'),
    proxy: proxySchema.describe('A front proxy, which holds requests during a restart and sees failing routes.'),
    job: jobSchema.describe('A job on a schedule, run here or checking in from elsewhere.'),
    instances: instancesSchema.describe('For a pattern: the bounds on its instances.'),
    probe: probeSchema.describe('How the daemon sees whether the target serves.'),
    files: z.array(z.strictObject({ path, from: path })).describe('A redeploy copies each `from` over its `path`.'),
    shed: section({ pause: targetNames, stop: targetNames, limit: z.record(z.string(), cpus), for: duration }).describe(
      'The targets that yield when this one is starved.',
    ),
    dependsOn: targetNames,
    priority: numberIn('integer', -1000, 1000).describe('Higher is served first, and shed last.'),
    group: matching(PLAIN_NAME, "a group's name").describe('The replicas, on any daemon, that it shares a limit with.'),
    revision: anyText.describe('Any label; a change makes a new generation.'),
  }),
);
export type TargetConfig = z.output<typeof coreTargetSchema> & TargetFeatureConfig;

/** The keys of a target that hold a command, where `${...}` belongs to the shell. */
export const COMMAND_KEYS: readonly string[] = [
  'process.command',
  'probe.exec',
  'job.command',
  'docker.declare.command',
  'docker.declare.entrypoint',
  ...EXEC_COMMANDS.map((name) => `exec.${name}`),
];
