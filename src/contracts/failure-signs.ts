import type { CauseKind } from './investigation-views.js';

/** How a cause shows in a line of output. */
export interface Sign {
  readonly kind: CauseKind;
  /** The first group that matched names the port, module, variable or address. */
  readonly patterns: readonly RegExp[];
  /** The output as a whole must hold this too. */
  readonly beside?: RegExp;
  summary(name: string | undefined): string;
}

const VARIABLE = String.raw`["'\`$]?\b([A-Z][A-Z\d]*(?:_[A-Z\d]+)+|PORT|HOST|TOKEN|SECRET)\b["'\`]?`;
const ANY_VARIABLE = String.raw`["'\`$]?\b([A-Z][A-Z\d_]+)\b["'\`]?`;
const ENVIRONMENT = String.raw`[Ee]nv(?:ironment)?(?: [Vv]ar(?:iable)?s?)?`;
const ADDRESS = String.raw`((?:\[[\da-f:]+\]|::1|[a-z\d][\w.-]*):\d{2,5})\b`;

const missingVariable = (name: string | undefined): string =>
  `The environment variable ${name ?? 'that it needs'} is not set.`;

export const SIGNS: readonly Sign[] = [
  {
    kind: 'port-taken',
    patterns: [
      /(?:EADDRINUSE|address already in use).*:(\d{2,5})\b/i,
      /(?:port |[\w\]] ?\.?\d?:|tcp :|', )(\d{2,5})\b[^\d]*(?:\(98: )?(?:address already in use|is already (?:in use|allocated))/i,
      /EADDRINUSE|address already in use/i,
    ],
    summary: (port) =>
      `${port === undefined ? 'The port that it listens on' : `Port ${port}`} is taken by another process.`,
  },
  {
    kind: 'missing-module',
    patterns: [
      /Cannot find (?:module|package) '([^']+)'/,
      /No module named '?([\w.]+)/,
      /cannot load such file -- (\S+)/,
      /(?:ClassNotFoundException|NoClassDefFoundError): (\S+)/,
      /error while loading shared libraries: ([^\s:]+)/,
    ],
    summary: (name) => `The module ${name ?? 'that it needs'} cannot be found.`,
  },
  {
    kind: 'missing-variable',
    patterns: [
      new RegExp(String.raw`(?:[Mm]issing|[Uu]nset|[Uu]ndefined)(?: required)? ${ENVIRONMENT}:? ${ANY_VARIABLE}`),
      new RegExp(
        String.raw`${ENVIRONMENT}:? ${ANY_VARIABLE} (?:is |was )?(?:not (?:set|defined|found)|missing|required|undefined|must be)`,
      ),
      new RegExp(String.raw`${ENVIRONMENT} not (?:found|set): ${ANY_VARIABLE}`),
      new RegExp(
        String.raw`(?<!ReferenceError: )${VARIABLE}(?: ${ENVIRONMENT})? (?:is (?:not (?:set|defined)|missing|required|undefined)|not set|must be (?:set|defined))`,
      ),
      new RegExp(String.raw`[Mm]issing:? ${VARIABLE}`),
      /\b([A-Za-z_]\w*): (?:unbound variable|parameter (?:null or )?not set)/,
    ],
    summary: missingVariable,
  },
  {
    kind: 'missing-variable',
    patterns: [/KeyError: '([A-Z][A-Z\d_]+)'/],
    beside: /\benviron\b/,
    summary: missingVariable,
  },
  {
    kind: 'out-of-memory',
    patterns: [
      /out of memory|OutOfMemory|\bMemoryError\b|\bOOM[ -]?kill|\bENOMEM\b|cannot allocate memory|std::bad_alloc/i,
    ],
    summary: () => 'It ran out of memory.',
  },
  {
    kind: 'disk-full',
    patterns: [
      /^(?!.*file watchers).*(?:\bENOSPC\b|\bEDQUOT\b|no space left on device|disk quota exceeded|disk is full)/i,
    ],
    summary: () => 'A disk that it writes to is full.',
  },
  {
    kind: 'dependency-refused',
    patterns: [
      new RegExp(`ECONNREFUSED ${ADDRESS}`, 'i'),
      new RegExp(String.raw`(?:tcp|to) ${ADDRESS}.*(?:connection refused|refused the connection)`, 'i'),
      /ECONNREFUSED|connection refused/i,
    ],
    summary: (address) => `${address ?? 'Something that it depends on'} refuses its connections.`,
  },
];

export interface LookResult {
  readonly at: number;
  readonly name: string | undefined;
}

/** The last line that shows the sign, with the last name that any such line gives. */
export function sight({ patterns, beside }: Sign, lines: readonly string[]): LookResult | null {
  if (beside && !lines.some((line) => beside.test(line))) return null;
  const sightings = lines.flatMap((line, at) => {
    const match = patterns.map((pattern) => pattern.exec(line)).find((each) => each !== null);
    return match ? [{ at, name: match[1] }] : [];
  });
  const last = sightings.at(-1);
  return last ? { at: last.at, name: sightings.findLast(({ name }) => name !== undefined)?.name } : null;
}
