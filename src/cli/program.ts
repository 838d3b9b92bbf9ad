import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { CLASSES } from '../contracts/words.js';
import { registerAccess } from './commands/access.js';
import { registerAccount } from './commands/account.js';
import { registerChecks } from './commands/checks.js';
import { registerCodeFix } from './commands/code-fix.js';
import { registerInvestigation } from './commands/investigation.js';
import { registerNotify } from './commands/notify.js';
import { registerPeople } from './commands/people.js';
import { registerSkills } from './commands/skills.js';
import { registerTransforms } from './commands/transforms.js';
import { lazy, type Registry } from './registry.js';

export interface CommonOptions {
  readonly config?: string;
  readonly state?: string;
  readonly json?: boolean;
}

const verbs = (): Promise<typeof import('./verbs.js')> => import('./verbs.js');

const TARGET_VERBS = {
  start: 'start a target that was stopped, or is down',
  stop: 'stop a target, and keep it stopped across restarts of the daemon',
  restart: 'restart a target now, without spending its automatic budget',
  reset: "refill a target's budgets, lift its pin, and close what was left to a person",
} as const;

const FEATURES = [
  registerPeople,
  registerNotify,
  registerSkills,
  registerChecks,
  registerAccount,
  registerInvestigation,
  registerTransforms,
  registerCodeFix,
  registerAccess,
];

/** The headings of `--help`, with their verbs in order. */
const HEADINGS = {
  'The daemon:': 'run check reload shutdown',
  'See what is going on:': 'status issues incidents show logs explain health events open whoami',
  'Act on a target:': 'start stop restart reset hold release pause resume generations rollback skills skill',
  'Answer an incident:': 'ack approve reject fix ignore unignore',
  'Tell remedyd:': 'diagnose intent checkin',
  'Test the set-up:': 'checks notify drill models',
  'Find the cause, and repair it:': 'investigate transform code-fix',
  'Look back:': 'report stats lessons',
};

function arrangeHelp(program: Command): void {
  const places = Object.entries(HEADINGS).flatMap(([heading, names]) =>
    names.split(' ').map((name) => ({ heading, name })),
  );
  const placeOf = (command: Command): number => places.findIndex(({ name }) => name === command.name());
  for (const command of program.commands) command.helpGroup(places[placeOf(command)]?.heading ?? 'Commands:');
  // Commander lists them as they were registered, which is by feature.
  (program.commands as Command[]).sort((a, b) => placeOf(a) - placeOf(b));
  program.commandsGroup('Help:').helpCommand('help [command]', "show a command's arguments and options");
}

export function buildProgram(): Command {
  const manifest = readFileSync(new URL('../../package.json', import.meta.url), 'utf8');
  const program = new Command('remedyd')
    .description('Routes each diagnosis to the remedy that fits its cause, and verifies the fix.')
    .version((JSON.parse(manifest) as { version: string }).version)
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`,
    })
    .showHelpAfterError('Add --help for the usage.')
    .exitOverride();
  const command = (usage: string, description: string, parent = program): Command =>
    parent.command(usage).description(description).option('-c, --config <file>', 'the configuration (./remedyd.yaml)');
  const verb: Registry['verb'] = (usage, description, parent) =>
    command(usage, description, parent)
      .option('--state <folder>', 'find the daemon by its state folder instead')
      .option('--json', 'print JSON, for scripts');
  const group: Registry['group'] = (name, description) => program.command(name).description(description);

  command('run [command...]', 'run the daemon in the foreground; with -- COMMAND, supervise that with no file')
    .option('--listen <address>', 'with a command: where the API listens (127.0.0.1:7600)')
    .option('--state <folder>', 'with a command: the state folder (.remedyd)')
    .showHelpAfterError(
      'A command with options of its own goes after --, as in: remedyd run -- node server.js --port 80',
    )
    .addOption(
      new Option('--log-level <level>', 'the least that is logged')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .action(
      lazy(
        () => import('./run.js'),
        (module) => module.run,
      ),
    );
  command('check', 'validate the configuration; exits 0, or 2 if it is bad')
    .option('--json', 'print JSON, for scripts')
    .action(
      lazy(
        () => import('./check.js'),
        (module) => module.check,
      ),
    );

  verb('status', 'show every target, its budgets and its open incidents')
    .option('--fleet', 'show every daemon on this NATS, and the slots of each group')
    .action(lazy(verbs, (v) => v.status));
  verb('incidents', 'list incidents, newest first')
    .option('--open', 'only those that are open')
    .option('--ignored', 'only those that are ignored')
    .option('--target <name>', 'only those of one target')
    .option('--limit <count>', 'how many (50)')
    .option('--before <id>', 'only those older than this one')
    .action(lazy(verbs, (v) => v.incidents));
  verb('show <incident>', 'show an incident: attempts, timeline and evidence').action(lazy(verbs, (v) => v.show));
  verb('diagnose <target> <class>', `send a diagnosis: ${CLASSES.join(', ')}`)
    .option('--summary <text>', 'what was seen')
    .option('--source <name>', 'who saw it, and is asked again (cli)')
    .option('--id <id>', 'makes a repeat harmless')
    .option('--confidence <share>', 'from 0 to 1')
    .option('--cleared', 'say that the symptom is gone')
    .action(lazy(verbs, (v) => v.diagnose));
  verb('intent <target> <intent>', 'announce that a target is deploying, stopped or running, so that it is not fought')
    .option('--ttl <duration>', 'how long that holds (15m for deploying)')
    .option('--revision <label>', 'a new one starts a generation, with a fresh restart budget')
    .action(lazy(verbs, (v) => v.intent));
  verb('explain <target> <class>', 'say what this class would do to this target now, and why').action(
    lazy(verbs, (v) => v.explain),
  );
  verb('logs <target>', "print a target's output; works while the daemon is down")
    .option('-f, --follow', 'keep printing')
    .option('-n, --lines <count>', 'how many of the last lines to begin with', '40')
    .action(
      lazy(
        () => import('./logs.js'),
        (module) => module.logs,
      ),
    );
  for (const [name, description] of Object.entries(TARGET_VERBS)) {
    verb(`${name} <target>`, description).action(lazy(verbs, (v) => v.commandTarget(name)));
  }
  for (const register of FEATURES) register({ verb, group });
  verb('checkin <job>', 'say that a run of a job has ended')
    .option('--failed', 'it failed')
    .option('--summary <text>', 'what happened')
    .action(lazy(verbs, (v) => v.checkIn));
  verb('reload', 'read the configuration again; a bad one changes nothing').action(lazy(verbs, (v) => v.reload));
  verb('shutdown', 'stop the daemon and its children')
    .option('--keep', 'leave the children running for the next daemon')
    .action(lazy(verbs, (v) => v.shutdown));
  arrangeHelp(program);
  return program;
}
