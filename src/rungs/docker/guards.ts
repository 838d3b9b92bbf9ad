import type { ContainerInfo, ContainerInspectInfo } from 'dockerode';
import { ActuatorError, type Action } from '../../contracts/actuator.js';
import type { Target } from '../../contracts/settings.js';
import type { LookResult } from './inspector.js';
import { follows } from './network.js';
import { KEPT_SUFFIX, nameOf, selects } from './selectors.js';
import { isOwnContainer, address, type DaemonAddress } from './self.js';
import type { ContainerSettings, DockerSettings } from './settings.js';

let here: DaemonAddress | undefined;

export function refuse(why: string): never {
  throw new ActuatorError('permanent', why);
}

/** Null if the gate is open: to looking, or with an `action` to that. Otherwise what would open it. */
export function closedGate({ enabled, allow }: DockerSettings, action?: Action): string | null {
  const needed = enabled ? [] : ['set docker.enabled to true'];
  if (action && !allow.includes(action)) needed.push(`add ${action} to docker.allow`);
  return needed.length > 0 ? `the Docker gate is closed: ${needed.join(' and ')}` : null;
}

/** The ladder heeds the gate too. This check stands even if that one is wrong. */
export function passGate(settings: DockerSettings, action?: Action): void {
  const closed = closedGate(settings, action);
  if (closed !== null) refuse(closed);
}

export function containerOf(target: Pick<Target, 'name' | 'docker'>): ContainerSettings {
  return target.docker ?? refuse(`${target.name} declares no container`);
}

export function refuseOwn(info: ContainerInspectInfo): void {
  if (isOwnContainer(info.Id, (here ??= address()))) {
    refuse(`${nameOf(info)} is the container that remedyd itself runs in`);
  }
}

/** Gives the container, unless it is gone or is as a person left it. */
export function refuseIntent({ info, observation, stopping }: LookResult): ContainerInspectInfo {
  const { resource = 'the container', state } = observation;
  if (!info) refuse(`${resource} has been removed`);
  if (stopping) refuse(`somebody is stopping ${resource}, so it is left alone`);
  if (state === 'paused') refuse(`somebody paused ${resource}, so it stays so until \`docker unpause ${resource}\``);
  if (state === 'stopped') refuse(`somebody stopped ${resource}, so it stays so until \`docker start ${resource}\``);
  return info;
}

/** A container that shares the owner's network loses it for good, unless it is a target and so is brought along. */
export function refuseStranding(
  owner: ContainerInspectInfo,
  running: readonly ContainerInfo[],
  targets: Iterable<Target>,
): void {
  const selectors = [...targets].flatMap(({ docker }) => docker?.selector ?? []);
  const stranded = running
    .filter((each) => follows(each, owner.Id, nameOf(owner)) && !nameOf(each).endsWith(KEPT_SUFFIX))
    .filter((follower) => !selectors.some((selector) => selects(selector, nameOf(follower), follower.Labels)))
    .map(nameOf);
  if (stranded.length > 0) {
    refuse(`${stranded.join(', ')} would lose the network of ${nameOf(owner)}: declare a target for each`);
  }
}
