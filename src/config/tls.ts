import type { TlsFiles } from '../contracts/settings.js';
import { checkFile } from './on-disk.js';
import type { KeyPath, Problem, Quote } from './problems.js';
import type { TlsConfig } from './schema/network.js';
import { given } from './section.js';
import type { Absolute } from './variables.js';

export function resolveTls(tls: TlsConfig, absolute: Absolute): TlsFiles {
  const { ca, cert, key } = typeof tls === 'object' ? tls : {};
  return given({ caFile: ca && absolute(ca), certFile: cert && absolute(cert), keyFile: key && absolute(key) });
}

export function* checkTls(path: KeyPath, { caFile, certFile, keyFile }: TlsFiles, quote: Quote): Generator<Problem> {
  if (Boolean(certFile) !== Boolean(keyFile)) yield { path, message: 'cert and key must be given together' };
  yield* checkFile([...path, 'ca'], caFile, quote);
  yield* checkFile([...path, 'cert'], certFile, quote);
  yield* checkFile([...path, 'key'], keyFile, quote);
}
