import type { ContainerInspectInfo } from 'dockerode';
import { z } from 'zod';
import type { Container } from '../../contracts/container.js';
import { cpusIn } from '../../sys/cpu-list.js';
import type { DockerEngine } from './engine.js';
import { nameOf } from './selectors.js';

/** The next probe waits for these answers. */
const TIMEOUT_MS = 5000;

const statsSchema = z.object({
  cpu_stats: z.object({
    cpu_usage: z.object({ total_usage: z.number() }),
    online_cpus: z.number(),
    throttling_data: z.object({ periods: z.number(), throttled_periods: z.number() }),
  }),
});
const topSchema = z.object({ Processes: z.array(z.tuple([z.string(), z.string()])) });

export function measurable(engine: DockerEngine, info: ContainerInspectInfo): Container {
  return {
    id: info.Id,

    innerPort(port) {
      // A port that is exposed and not published has null, whatever the types say.
      const ports = Object.entries<{ HostPort: string }[] | null>(info.NetworkSettings.Ports);
      const found = ports.find(([inner, on]) => inner.endsWith('/tcp') && on?.some((at) => at.HostPort === `${port}`));
      return found ? parseInt(found[0], 10) : port;
    },

    async usage(signal) {
      const answer = await engine.call(
        `read the statistics of ${nameOf(info)}`,
        (docker) => docker.getContainer(info.Id).stats({ stream: false, 'one-shot': true }),
        { timeoutMs: TIMEOUT_MS, signal },
      );
      const { cpu_usage: used, online_cpus: online, throttling_data: quota } = statsSchema.parse(answer).cpu_stats;
      const pinnedTo = info.HostConfig.CpusetCpus;
      return {
        cpuMs: used.total_usage / 1e6,
        cpus: pinnedTo ? cpusIn(pinnedTo).length : online,
        periods: quota.periods,
        throttledPeriods: quota.throttled_periods,
      };
    },

    async runnableThreads(signal) {
      // The engine runs ps on its own host. Nothing runs in the container.
      const answer: unknown = await engine.call(
        `list the threads of ${nameOf(info)}`,
        (docker) => docker.getContainer(info.Id).top({ ps_args: '-eLo pid,stat' }),
        { timeoutMs: TIMEOUT_MS, signal },
      );
      return topSchema.parse(answer).Processes.filter(([, state]) => state.startsWith('R')).length;
    },
  };
}
