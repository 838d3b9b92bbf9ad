import { lookup } from 'node:dns/promises';
import { closeSync, openSync } from 'node:fs';
import type { LookupFunction } from 'node:net';
import { devNull } from 'node:os';
import { isLoopbackHost } from '../../sys/address.js';
import { unlessAborted } from '../../sys/pause.js';
import { isShortage } from '../../sys/shortage.js';
import { messageOf } from '../../text/errors.js';
import { noVerdict } from './failure.js';

export interface Resolved {
  readonly loopback: boolean;
  /** Options that make a connection use the addresses that were found. */
  readonly connection: { readonly lookup: LookupFunction; readonly autoSelectFamily: true };
}

/** Looks a name up apart from connecting, so that a resolver that fails or hangs is not taken for the target. */
export async function resolveHost(host: string, signal: AbortSignal): Promise<Resolved> {
  const late = (): Error => new Error('the resolver gave no answer in time');
  const addresses = await unlessAborted(lookup(host, { all: true }), signal, late).catch((error: unknown) => {
    if (isShortage(error)) throw error;
    // A resolver with no descriptor to read its files says that the name is unknown. This then throws the true cause.
    closeSync(openSync(devNull, 'r'));
    throw noVerdict(
      `cannot look up ${host}: ${messageOf(error)}`,
      'Correct the host name in probe.http or probe.tcp, or give its address.',
    );
  });
  return {
    loopback: addresses.every(({ address }) => isLoopbackHost(address)),
    connection: {
      lookup: (_host, _options, done) => process.nextTick(done, null, addresses),
      autoSelectFamily: true,
    },
  };
}
