import {
  EXEC_COMMANDS,
  type ContainerDeclaration,
  type ContainerSettings,
  type CustomActuator,
  type DockerSettings,
  type ExecSettings,
} from '../contracts/rung-settings.js';
import type { NatsSettings, Target } from '../contracts/settings.js';
import { ACTIONS } from '../contracts/words.js';
import type { ContainerConfig, DeclarationConfig, DockerConfig } from './schema/docker.js';
import type { TlsConfig } from './schema/network.js';
import type { ExecConfig } from './schema/rungs.js';
import type { TargetConfig } from './schema/target.js';
import type { Config } from './schema/top.js';
import type { Absolute } from './variables.js';

export type TlsFiles = NonNullable<NatsSettings['tls']>;

export function resolveTls(tls: TlsConfig, absolute: Absolute): TlsFiles {
  const { ca, cert, key } = typeof tls === 'object' ? tls : {};
  return {
    ...(ca && { caFile: absolute(ca) }),
    ...(cert && { certFile: absolute(cert) }),
    ...(key && { keyFile: absolute(key) }),
  };
}

export function resolveDocker({ enabled, socket, tls, allow }: DockerConfig, absolute: Absolute): DockerSettings {
  const place = socket ?? '/var/run/docker.sock';
  return {
    enabled: enabled ?? false,
    endpoint:
      typeof place === 'string'
        ? { kind: 'socket', path: absolute(place) }
        : { kind: 'tcp', ...place, tls: tls ? resolveTls(tls, absolute) : null },
    allow: allow ?? ['restart'],
  };
}

export function resolveActuators({ actuators }: Config, absolute: Absolute): Map<string, CustomActuator> {
  return new Map(
    Object.entries(actuators ?? {}).map(([name, { module, options, timeout }]) => [
      name,
      { module: absolute(module), options: options ?? null, timeoutMs: timeout ?? 60_000 },
    ]),
  );
}

/** The sections that say how to reach a target which the daemon did not start. */
export function resolveOuterRungs(
  { controller, exec, custom, docker }: TargetConfig,
  absolute: Absolute,
): Pick<Target, 'controller' | 'exec' | 'custom' | 'docker'> {
  return {
    controller: controller
      ? { name: controller.name, actions: controller.actions ?? ACTIONS, timeoutMs: controller.timeout ?? 30_000 }
      : null,
    exec: exec ? resolveExec(exec, absolute) : null,
    custom: new Map(Object.entries(custom ?? {})),
    docker: docker ? resolveContainer(docker, absolute) : null,
  };
}

function resolveExec(own: ExecConfig, absolute: Absolute): ExecSettings {
  return {
    commands: Object.fromEntries(EXEC_COMMANDS.flatMap((name) => (own[name] ? [[name, own[name]]] : []))),
    cwd: absolute(own.cwd ?? '.'),
    env: own.env ?? {},
    timeoutMs: own.timeout ?? 60_000,
    everyMs: own.every ?? null,
  };
}

function resolveContainer(own: ContainerConfig, absolute: Absolute): ContainerSettings {
  const { container, compose, label, declare } = own;
  const timeoutMs = own.timeout ?? 10_000;
  if (compose) {
    const { project, service, file } = compose;
    return {
      selector: { kind: 'compose', project, service },
      declaration: { kind: 'compose', files: (file ?? []).map(absolute), service },
      timeoutMs,
    };
  }
  return {
    // `docker inspect` prints a name with a slash before it.
    selector: container ? { kind: 'name', name: container.replace(/^\//, '') } : { kind: 'label', label: label ?? '' },
    declaration: declare ? { kind: 'inline', container: resolveDeclaration(declare) } : null,
    timeoutMs,
  };
}

function resolveDeclaration(own: DeclarationConfig): ContainerDeclaration {
  const { image, command, entrypoint, user, workdir, cpus, memory } = own;
  return {
    image,
    ...(command && { command }),
    ...(entrypoint && { entrypoint }),
    env: own.env ?? {},
    labels: own.labels ?? {},
    ...(user && { user }),
    ...(workdir && { workdir }),
    ...(cpus && { cpus }),
    ...(memory && { memoryBytes: memory }),
    privileged: own.privileged ?? false,
    capAdd: own.capAdd ?? [],
    devices: own.devices ?? [],
  };
}
