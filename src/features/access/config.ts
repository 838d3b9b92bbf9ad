import type { Damage, Loaded } from '../../config/loaded.js';
import type { Problem } from '../../config/problems.js';
import type { Section } from '../../config/section.js';
import { ADMIN, tokenDigest, withIncluded } from '../../contracts/roles.js';
import { isOwnSource, OWN_SOURCES } from '../../contracts/words.js';
import { accessKeys } from './schema.js';

const SESSION_TTL_MS = 12 * 3_600_000;
/** What the record shows for the state folder's token, and for whatever acts with no token at all. */
const OWN_ACTOR = new RegExp(`^(${OWN_SOURCES.daemon}.*|${ADMIN}|sighup|embedder|schedule|(the[_.-]?)?bus)$`, 'i');
const INTAKES: readonly string[] = [OWN_SOURCES.alerts, OWN_SOURCES.jobs];
const INTAKE_HINT = `${OWN_SOURCES.alerts} for Alertmanager or Grafana, or ${OWN_SOURCES.jobs} for check-ins`;

function* problems({ config, settings }: Loaded<typeof accessKeys>, damage: Damage): Iterable<Problem> {
  const holders = new Map<string, string>();
  for (const { name, sha256, source } of settings.access.tokens) {
    const at = (message: string, ...keys: string[]): Problem => ({ path: ['tokens', name, ...keys], message });
    if (OWN_ACTOR.test(name)) yield at("in the record this name would pass for one of remedyd's own; choose another");
    if (damage.sections.has('tokens')) continue;

    const roles = config.tokens?.[name]?.roles ?? [];
    const twin = holders.get(sha256);
    holders.set(sha256, name);
    if (twin !== undefined) yield at(`is the same token as that of ${twin}, so the record could not tell them apart`);
    if (roles.length === 0) yield at('needs at least one role', 'roles');
    if (source === null) {
      if (roles.includes('diagnoser')) yield at(`a diagnoser needs a source: that of its diagnoses, ${INTAKE_HINT}`);
    } else if (!roles.includes('diagnoser')) {
      yield at('only a diagnoser has a source', 'source');
    } else if (isOwnSource(source) && !INTAKES.includes(source)) {
      yield at(`is reserved for remedyd's own detectors; a token may have ${INTAKE_HINT}`, 'source');
    }
  }
}

export const section: Section<'access', typeof accessKeys> = {
  name: 'access',
  keys: () => ({ top: accessKeys }),
  resolve: (config) => ({
    tokens: Object.entries(config.tokens ?? {}).map(([name, { token, sha256, roles, source }]) => ({
      name,
      token: token ?? null,
      sha256: sha256?.toLowerCase() ?? tokenDigest(token ?? ''),
      roles: withIncluded(roles),
      source: source ?? null,
    })),
    hosts: config.hosts ?? [],
    sessionTtlMs: config.sessions?.ttl ?? SESSION_TTL_MS,
  }),
  secrets: ({ tokens }) => tokens.flatMap(({ token }) => token ?? []),
  credentials: ({ tokens }) => ({
    whole: tokens.map(({ token }) => token),
    digests: tokens.map(({ sha256 }) => sha256),
  }),
  problems,
};
