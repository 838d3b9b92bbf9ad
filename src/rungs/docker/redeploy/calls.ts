import { createInterface } from 'node:readline';
import type Dockerode from 'dockerode';
import { NoContainerError, type DockerEngine } from '../engine.js';
import { statusOf } from '../failures.js';
import { DEFAULT_STOP_SECONDS } from '../runs.js';
import { nameOf } from '../selectors.js';
import type { ContainerSettings } from '../settings.js';
import { refusal } from './declaration.js';
import type { Blueprint, Container, Image } from './inspected.js';

/** For a container that asks to be waited for without end. */
const LONGEST_STOP_SECONDS = 3600;
const PULL_TIMEOUT_MS = 600_000;

type Work<T> = (docker: Dockerode) => Promise<T>;

/** The calls that a redeploy makes on behalf of one target. */
export class Calls {
  constructor(
    private readonly engine: DockerEngine,
    private readonly settings: ContainerSettings,
    private readonly signal: AbortSignal = new AbortController().signal,
  ) {}

  /** The same calls, deaf to a cancel: a swap that stopped half way would leave nothing running. */
  uncancellable(): Calls {
    return new Calls(this.engine, this.settings);
  }

  async find(): Promise<Container> {
    return (await this.engine.find(this.settings, this.signal)) as Container;
  }

  /** The container that has this name or, failing that, the one that the selector finds. */
  async incumbent(name: string): Promise<Container | null> {
    try {
      return (await this.named(name)) ?? (await this.find());
    } catch (error) {
      if (error instanceof NoContainerError) return null;
      throw error;
    }
  }

  async inspect(id: string): Promise<Container | null> {
    return (await this.engine.inspect(id, {
      timeoutMs: this.settings.timeoutMs,
      signal: this.signal,
    })) as Container | null;
  }

  /** The engine would also take the name for the start of an id. */
  async named(name: string): Promise<Container | null> {
    const container = await this.inspect(name);
    return container && nameOf(container) === name ? container : null;
  }

  async image(reference: string): Promise<Image | null> {
    // The reference becomes part of a URL's path.
    if (!/^\w[\w.:/@-]*$/.test(reference) || reference.includes('..')) {
      throw refusal(`"${reference}" is not the name of an image`);
    }
    const work: Work<Image> = (docker) => docker.getImage(reference).inspect() as Promise<Image>;
    return this.#call(`inspect the image ${reference}`, work, false).catch(unlessMissing);
  }

  async pull(reference: string): Promise<void> {
    // With neither tag nor digest, the engine would pull every tag.
    const fromImage = /[:@][^/]*$/.test(reference) ? reference : `${reference}:latest`;
    const what = `pull the image ${reference}`;
    const work: Work<void> = async (docker) => {
      for await (const line of createInterface(await docker.createImage({ fromImage }))) {
        const { error } = JSON.parse(line || '{}') as { error?: string };
        if (error) throw refusal(`cannot ${what}: ${error}`);
      }
    };
    await this.#call(what, work, false, PULL_TIMEOUT_MS).catch((error: unknown) => {
      throw statusOf(error) === 500 && error instanceof Error ? refusal(error.message, error) : error;
    });
  }

  /** Engines before API 1.44 take one network at creation, so the others are connected afterwards. */
  async create(name: string, { config, host, endpoints }: Blueprint): Promise<string> {
    const NetworkingConfig = { EndpointsConfig: Object.fromEntries(endpoints.slice(0, 1)) };
    // Given plain options, dockerode would repeat them all in the URL, secrets included, where proxies log them.
    const options = { _query: { name }, _body: { ...config, HostConfig: host, NetworkingConfig } };
    const { id } = await this.#call('create the new container', (docker) =>
      docker.createContainer(options as Dockerode.ContainerCreateOptions),
    );
    for (const [network, EndpointConfig] of endpoints.slice(1)) {
      await this.#call(`connect the new container to ${network}`, (docker) =>
        docker
          .getNetwork(encodeURIComponent(network))
          .connect({ Container: id, EndpointConfig } as Dockerode.NetworkConnectOptions),
      );
    }
    return id;
  }

  async rename(container: Container, name: string): Promise<void> {
    if (nameOf(container) === name) return;
    await this.#call(`rename ${nameOf(container)}`, (docker) => docker.getContainer(container.Id).rename({ name }));
  }

  async setRestartPolicy(container: Container, RestartPolicy: Dockerode.HostRestartPolicy): Promise<void> {
    if (restartPolicyOf(container).Name === RestartPolicy.Name) return;
    await this.#call(`set the restart policy of ${nameOf(container)}`, (docker) =>
      docker.getContainer(container.Id).update({ RestartPolicy }),
    );
  }

  async start(id: string, what: string): Promise<void> {
    await this.#call(`start ${what}`, (docker) => docker.getContainer(id).start());
  }

  async stop(container: Container): Promise<void> {
    if (!container.State.Running) return;
    const asked = container.Config.StopTimeout ?? DEFAULT_STOP_SECONDS;
    const t = asked < 0 ? LONGEST_STOP_SECONDS : asked;
    const work: Work<unknown> = (docker) => docker.getContainer(container.Id).stop({ t });
    await this.#call(`stop ${nameOf(container)}`, work, true, t * 1000).catch(unlessMissing);
  }

  /** Stops a container in good order and removes it. Its volumes stay. */
  async discard(container: Container | null): Promise<void> {
    if (!container) return;
    await this.stop(container);
    const work: Work<unknown> = (docker) => docker.getContainer(container.Id).remove({ v: false, force: true });
    await this.#call(`remove ${nameOf(container)}`, work).catch((error: unknown) => {
      // A removal that an earlier daemon asked for is still under way.
      if (statusOf(error) !== 409) unlessMissing(error);
    });
  }

  #call<T>(what: string, work: Work<T>, changes = true, extraMs = 0): Promise<T> {
    return this.engine.call(what, work, { timeoutMs: this.settings.timeoutMs + extraMs, signal: this.signal, changes });
  }
}

export function restartPolicyOf({ HostConfig: { RestartPolicy: policy } }: Container): Dockerode.HostRestartPolicy {
  return policy?.Name ? policy : { Name: 'no' };
}

function unlessMissing(error: unknown): null {
  if (statusOf(error) !== 404) throw error;
  return null;
}
