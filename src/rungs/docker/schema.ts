import { z } from 'zod';
import { remoteAddress, tls } from '../../config/schema/network.js';
import * as v from '../../config/schema/values.js';
import type { Address } from '../../contracts/settings.js';

/** The engine refuses a lower limit. */
const MEMORY_MIN_BYTES = 6 * 1024 * 1024;
const SOCKET_FORMS = 'a path, unix://PATH or tcp://HOST:PORT';
/** host:port and a mistyped URL would otherwise pass for the name of a file. */
const NO_PATH = /^[^/]*:(\d+$|\/)|\p{Cc}/u;

const socket = v.scalar<string | Address>(SOCKET_FORMS, v.ANY_SCALAR, (value) => {
  const [, scheme = 'unix', rest = ''] = /^(?:(\w+):\/\/)?(.*)$/.exec(value.trim()) ?? [];
  if (scheme === 'unix' && rest !== '' && !NO_PATH.test(rest)) return rest;
  const address = scheme === 'tcp' && /.:/.test(rest) ? remoteAddress.safeParse(rest.replace(/\/$/, '')) : undefined;
  // The client dials by URL, which has no place for an IPv6 zone or a host such as 1.2.3.999.
  return address?.data && URL.canParse(`http://${rest}`)
    ? address.data
    : new v.InvalidValue(`expected ${SOCKET_FORMS}`);
});

export const dockerSchema = v.fields({
  enabled: v.flag.describe('Until this is true, the socket is never opened.'),
  socket: socket.describe('A path, unix://PATH or tcp://HOST:PORT.'),
  tls,
  allow: v.actions.describe('The actions that the docker rung may take.'),
});

// Unlike a command of the host's, this may be empty, or hold only arguments for the entrypoint.
const words = z
  .union([v.shellLine, z.array(v.anyText)])
  .describe('A list is passed as it stands, and a string as /bin/sh -c. Variables are not filled in.');

const declarationSchema = z.strictObject({
  image: v.matching(/^[A-Za-z0-9[][\w.:/@[\]-]*$/, 'an image, such as postgres:16'),
  ...v.optional({
    command: words,
    entrypoint: words,
    env: v.environment,
    labels: v.textByName(/^[^=\s]+$/, 'not the name of a label; write name: value'),
    user: v.text('a user'),
    workdir: v.matching(/^\//, 'an absolute path inside the container'),
    cpus: v.cpus,
    memory: v.size.refine((bytes) => bytes >= MEMORY_MIN_BYTES, 'must be at least 6MiB, the least that Docker takes'),
    privileged: v.flag,
    capAdd: v.listOf(v.matching(/^[A-Za-z_]+$/, 'a capability, such as NET_ADMIN')),
    devices: v.listOf(
      v.matching(/^\/[^:]+(:\/[^:]+)?(:[rwm]{1,3})?$/, '/on/host, /on/host:/inside or /on/host:/inside:rwm'),
    ),
  }),
});
export type DeclarationConfig = z.output<typeof declarationSchema>;

export const containerSchema = v
  .exactlyOneOf(
    ['container', 'compose', 'label'],
    v.fields({
      container: v.matching(/^\/?[A-Za-z0-9][\w.-]*$/, `a container's name: ASCII letters, digits, "_", "-" and "."`),
      compose: z.strictObject({
        project: v.matching(/^[a-z0-9][a-z0-9_-]*$/, 'a Compose project: lower-case letters, digits, "_" and "-"'),
        service: v.matching(/^[\w.][\w.-]*$/, "a Compose service's name"),
        ...v.optional({ file: v.listOf(v.path).describe("Left out, the files that the container's labels name.") }),
      }),
      label: v.matching(/^[^=\s]+(=.*)?$/, 'key or key=value'),
      declare: declarationSchema.describe('What a redeploy recreates the container from.'),
      timeout: v.duration.describe('How long the engine may take to answer one call.'),
    }),
  )
  .refine(({ compose, declare }) => !(compose && declare), {
    error: 'cannot be combined with compose, whose file is the declaration',
    path: ['declare'],
  });
export type ContainerConfig = z.output<typeof containerSchema>;
