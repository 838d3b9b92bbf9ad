/** A running container, as the classifier asks about it. */
export interface Container {
  readonly id: string;
  /** The port inside the container that a published port leads to. Any other port stays as it is. */
  innerPort(port: number): number;
  usage(signal: AbortSignal): Promise<ContainerUsage>;
  /** How many of its threads run or are ready to. */
  runnableThreads(signal: AbortSignal): Promise<number>;
}

/** The engine's statistics. Times and periods count from the container's start. */
export interface ContainerUsage {
  readonly cpuMs: number;
  /** How many CPUs it may run on. */
  readonly cpus: number;
  readonly periods: number;
  readonly throttledPeriods: number;
}
