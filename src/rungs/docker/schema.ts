import { z } from 'zod';
import type { Address } from '../../contracts/settings.js';
import { remoteAddress, tls } from '../../config/schema/network.js';
import {
  actions,
  ANY_SCALAR,
  anyText,
  cpus,
  duration,
  environment,
  exactlyOneOf,
  fields,
  flag,
  InvalidValue,
  listOf,
  matching,
  optional,
  path,
  scalar,
  shellLine,
  size,
  text,
  textByName,
} from '../../config/schema/values.js';

/** The engine refuses a lower limit. */
const MEMORY_MIN_BYTES = 6 * 1024 * 1024;
const SOCKET_FORMS = 'a path, unix://PATH or tcp://HOST:PORT';
/** host:port and a mistyped URL would otherwise pass for the name of a file. */
const NO_PATH = /^[^/]*:(\d+$|\/)|\p{Cc}/u;

const socket = scalar<string | Address>(SOCKET_FORMS, ANY_SCALAR, (value) => {
  const [, scheme = 'unix', rest = ''] = /^(?:(\w+):\/\/)?(.*)$/.exec(value.trim()) ?? [];
  if (scheme === 'unix' && rest !== '' && !NO_PATH.test(rest)) return rest;
  const address = scheme === 'tcp' && /.:/.test(rest) ? remoteAddress.safeParse(rest.replace(/\/$/, '')) : undefined;
  // The client dials by URL, which has no place for an IPv6 zone or a host such as 1.2.3.999.
  return address?.data && URL.canParse(`http://${rest}`) ? address.data : new InvalidValue(`expected ${SOCKET_FORMS}`);
});

export const dockerSchema = fields({
  enabled: flag.describe('Until this is true, the socket is never opened.'),
  socket: socket.describe('A path, unix://PATH or tcp://HOST:PORT.'),
  tls,
  allow: actions.describe('The actions that the docker rung may take.'),
});

// Unlike a command of the host's, this may be empty, or hold only arguments for the entrypoint.
const words = z
  .union([shellLine, z.array(anyText)])
  .describe('A list is passed as it stands, and a string as /bin/sh -c. Variables are not filled in.');

const declarationSchema = z.strictObject({
  image: matching(/^[A-Za-z0-9[][\w.:/@[\]-]*$/, 'an image, such as postgres:16'),
  ...optional({
    command: words,
    entrypoint: words,
    env: environment,
    labels: textByName(/^[^=\s]+$/, 'not the name of a label; write name: value'),
    user: text('a user'),
    workdir: matching(/^\//, 'an absolute path inside the container'),
    cpus,
    memory: size.refine((bytes) => bytes >= MEMORY_MIN_BYTES, 'must be at least 6MiB, the least that Docker takes'),
    privileged: flag,
    capAdd: listOf(matching(/^[A-Za-z_]+$/, 'a capability, such as NET_ADMIN')),
    devices: listOf(
      matching(/^\/[^:]+(:\/[^:]+)?(:[rwm]{1,3})?$/, '/on/host, /on/host:/inside or /on/host:/inside:rwm'),
    ),
  }),
});
export type DeclarationConfig = z.output<typeof declarationSchema>;

export const containerSchema = exactlyOneOf(
  ['container', 'compose', 'label'],
  fields({
    container: matching(/^\/?[A-Za-z0-9][\w.-]*$/, `a container's name: ASCII letters, digits, "_", "-" and "."`),
    compose: z.strictObject({
      project: matching(/^[a-z0-9][a-z0-9_-]*$/, 'a Compose project: lower-case letters, digits, "_" and "-"'),
      service: matching(/^[\w.][\w.-]*$/, "a Compose service's name"),
      ...optional({ file: listOf(path).describe("Left out, the files that the container's labels name.") }),
    }),
    label: matching(/^[^=\s]+(=.*)?$/, 'key or key=value'),
    declare: declarationSchema.describe('What a redeploy recreates the container from.'),
    timeout: duration.describe('How long the engine may take to answer one call.'),
  }),
).refine(({ compose, declare }) => !(compose && declare), {
  error: 'cannot be combined with compose, whose file is the declaration',
  path: ['declare'],
});
export type ContainerConfig = z.output<typeof containerSchema>;

declare module '../../config/section.js' {
  interface FeatureConfig extends Written<{ docker: typeof dockerSchema }> {}
}
