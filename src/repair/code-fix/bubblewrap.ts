import { existsSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import { below, real } from '../paths.js';
import type { SandboxSettings } from './settings.js';

/** Where the folder of one run appears. */
export const INSIDE = '/sandbox';

const ETC = [
  ...['alternatives', 'ld.so.cache', 'ld.so.conf', 'ld.so.conf.d', 'localtime', 'os-release', 'passwd', 'group'],
  ...['hosts', 'resolv.conf', 'nsswitch.conf', 'services', 'protocols'],
  ...['ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf', 'ca-certificates', 'pki/tls/certs', 'pki/ca-trust'],
];
const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/nix/store',
  ...ETC.map((name) => `/etc/${name}`),
];

export interface Mount {
  readonly from: string;
  readonly to: string;
}

let loadedLibraries: string[] | undefined;

/** A Node.js such as that of conda does not start without libraries that lie beside it. */
function libraries(): string[] {
  // Without this, the report looks up the name of every socket's peer.
  const report = Object.assign(process.report, { excludeNetwork: true });
  loadedLibraries ??= (report.getReport() as { sharedObjects: string[] }).sharedObjects
    .filter((path) => isAbsolute(path) && !path.endsWith('.node'))
    .map((path) => normalize(path))
    .filter((path) => SYSTEM.every((folder) => below(folder, path) === null));
  return loadedLibraries;
}

/** The Node.js that runs the daemon, with its npm, wherever it is installed. */
function runtime(): string[] {
  const bin = dirname(process.execPath);
  const modules = join(bin, '../lib/node_modules');
  if (below('/usr', bin) !== null) return [];
  return [...(existsSync(modules) ? [bin, modules] : [process.execPath]), ...libraries()];
}

/**
 * The root starts empty and is given only what is named, so a socket or a secret that nobody thought of is not there.
 * What must be hidden is covered wherever one of those mounts would show it.
 */
export function bubblewrapArguments(
  { read, hide }: SandboxSettings,
  run: { folder: string; cwd: string; network: boolean; dependencies: readonly Mount[] },
): string[] {
  const named = [...SYSTEM, ...runtime(), ...read].map((path) => ({ from: path, to: path }));
  const shown = [...named, ...run.dependencies].filter(({ from }) => existsSync(from));
  const covers = shown.flatMap(({ from, to }) =>
    hide.flatMap((path) => {
      const way = existsSync(path) ? below(real(from), real(path)) : null;
      if (way === null) return [];
      const at = join(to, way);
      return [{ at, words: statSync(path).isDirectory() ? ['--tmpfs', at] : ['--ro-bind', '/dev/null', at] }];
    }),
  );
  // The deeper mount is made later, so a folder that is named inside a hidden one is still shown.
  const mounts = [
    ...shown.map(({ from, to }) => ({ at: to, words: ['--ro-bind', from, to] })),
    { at: '/proc', words: ['--proc', '/proc'] },
    { at: '/dev', words: ['--dev', '/dev'] },
    { at: '/tmp', words: ['--tmpfs', '/tmp'] },
    { at: INSIDE, words: ['--bind', run.folder, INSIDE] },
    ...covers,
  ].sort((a, b) => a.at.length - b.at.length);
  return [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...(run.network ? ['--share-net'] : []),
    ...mounts.flatMap(({ words }) => words),
    ...['--chdir', run.cwd, '--'],
  ];
}
