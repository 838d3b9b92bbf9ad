import type { Caller } from '../../api/route.js';
import { newToken } from '../../api/discovery.js';
import { ADMIN, tokenDigest } from '../../contracts/roles.js';
import { ROLES } from '../../contracts/words.js';
import type { RecordTable } from '../../daemon/record-table.js';
import type { TokenSettings } from './settings.js';

const CODE_TTL_MS = 120_000;
/** Counted for each token, so that nobody can push another's out. */
const GRANTS_MAX = 50;

/** A session or a code, kept under its digest. It has whatever roles its token has at the time. */
interface Grant {
  /** The digest of that token. */
  readonly of: string;
  readonly expiresAtMs: number;
}

/** The tokens in force, and the sessions and sign-in codes that were made from them. */
export class Keyring {
  private tokens = new Map<string, Caller>();
  private readonly codes = new Map<string, Grant>();

  constructor(private readonly sessions: Pick<RecordTable<Grant>, 'get' | 'set' | 'entries'>) {}

  configure(adminToken: string, named: readonly TokenSettings[]): void {
    const admin = { name: ADMIN, sha256: tokenDigest(adminToken), roles: ROLES, source: null };
    this.tokens = new Map(
      [...named, admin].map(({ name, sha256, roles, source }) => [
        sha256,
        { actor: name, roles, source, digest: sha256, expiresAtMs: null },
      ]),
    );
    this.sweep();
  }

  find(digest: string): Caller | undefined {
    const session = this.sessions.get(digest);
    if (!session) return this.tokens.get(digest);
    const holder = this.holderOf(session);
    return holder && { ...holder, digest, expiresAtMs: session.expiresAtMs };
  }

  issueCode({ digest }: Caller): { code: string; expiresAtMs: number } {
    const code = newToken();
    const expiresAtMs = Date.now() + CODE_TTL_MS;
    this.codes.set(tokenDigest(code), { of: digest, expiresAtMs });
    this.sweep();
    return { code, expiresAtMs };
  }

  /** Spends a code, and says whose it was. */
  redeem(code: string): Caller | undefined {
    const digest = tokenDigest(code);
    const grant = this.codes.get(digest);
    this.codes.delete(digest);
    return grant && this.holderOf(grant);
  }

  startSession({ digest }: Caller, expiresAtMs: number): string {
    const token = newToken();
    this.sessions.set(tokenDigest(token), { of: digest, expiresAtMs });
    this.sweep();
    return token;
  }

  endSession({ digest }: Caller): void {
    this.sessions.set(digest, null);
  }

  private holderOf({ of, expiresAtMs }: Grant): Caller | undefined {
    return Date.now() < expiresAtMs ? this.tokens.get(of) : undefined;
  }

  /** What was revoked is deleted, so that it does not come back with its token. */
  private sweep(): void {
    for (const digest of this.spent([...this.codes])) this.codes.delete(digest);
    for (const digest of this.spent(this.sessions.entries())) this.sessions.set(digest, null);
  }

  private *spent(oldestFirst: readonly (readonly [string, Grant])[]): Iterable<string> {
    const counts = new Map<string, number>();
    for (const [digest, grant] of oldestFirst.toReversed()) {
      const newer = counts.get(grant.of) ?? 0;
      if (newer >= GRANTS_MAX || !this.holderOf(grant)) yield digest;
      else counts.set(grant.of, newer + 1);
    }
  }
}
