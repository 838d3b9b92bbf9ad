import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Target } from '../contracts/settings.js';
import type { Loaded } from './loaded.js';
import { faultOfPath } from './on-disk.js';
import type { Problem } from './problems.js';

/** What is wrong with the headers and TLS settings of a target's probe. */
export function* checkProbe({ name, probe }: Target, { config, quote }: Loaded): Generator<Problem> {
  const own = config.targets[name]?.probe;
  if (!probe || !own) return;
  const at = (...keys: string[]): string[] => ['targets', name, 'probe', ...keys];
  const { check } = probe;
  if (own.headers && check.kind !== 'http') yield { path: at('headers'), message: 'is only for probe.http' };
  if (own.tls && !/^https:/i.test(own.http ?? '')) {
    yield { path: at('tls'), message: 'is only for a probe.http that starts with https://' };
  }

  const seen = new Set<string>();
  for (const [header, value] of Object.entries(own.headers ?? {})) {
    const path = at('headers', header);
    if (seen.has(header.toLowerCase()))
      yield { path, message: 'is already set; case does not matter in a header name' };
    seen.add(header.toLowerCase());
    if (header.toLowerCase() === 'host' && (/[\s/?#@\\]/.test(value) || !URL.canParse(`http://${value}`))) {
      yield { path, message: 'expected a host name, with or without a port, such as shop.example' };
    }
  }

  const caFile = check.kind === 'http' ? check.tls.caFile : null;
  const fault = caFile && (faultOfPath(caFile, 'file') ?? faultOfCertificate(caFile));
  if (fault) yield { path: at('tls', 'ca'), message: `${quote(at('tls', 'ca'), caFile)} ${fault}` };
}

function faultOfCertificate(file: string): string | undefined {
  try {
    new X509Certificate(readFileSync(file, 'utf8'));
    return undefined;
  } catch {
    return 'holds no certificate in PEM form';
  }
}
