export const STREAMS = ['REMEDYD', 'REMEDYD_EVENTS'];

/** What befalls the cluster, by how far through its kills the run is. A short run has only those that are `always`. */
const PLAN = [
  { at: 0.1, what: 'crash', always: true },
  { at: 0.2, what: 'restart' },
  { at: 0.3, what: 'blackout' },
  { at: 0.45, what: 'crash' },
  { at: 0.6, what: 'loss', always: true },
  { at: 0.8, what: 'restart' },
];
const SHORT_RUN_KILLS = 50;

/** The faults of NATS. They follow one another, beside the kills. */
export class Outages {
  done = [];
  #last = Promise.resolve();

  constructor(cluster, kills, dice) {
    Object.assign(this, { cluster, dice, nodes: cluster.nodes });
    this.plan = PLAN.filter(({ always }) => always || kills >= SHORT_RUN_KILLS);
  }

  advance(share) {
    while (this.plan[0]?.at <= share) {
      const { what } = this.plan.shift();
      this.#last = this.#last.then(async () => this.done.push(await this[what]()));
      // `over` reports it.
      this.#last.catch(() => undefined);
    }
  }

  over() {
    return this.#last;
  }

  async crash() {
    const node = await this.cluster.leaderOf(this.dice.pick(STREAMS));
    await node.stop('SIGKILL');
    await node.start();
    return 'a leader killed and restarted';
  }

  async restart() {
    await this.dice.pick(this.nodes).start();
    return this.nodes.length === 3 ? 'a node restarted' : 'one of the last two restarted';
  }

  async blackout() {
    await Promise.all(this.nodes.map((node) => node.stop()));
    await Promise.all(this.nodes.map((node) => node.start()));
    return 'all three restarted';
  }

  async loss() {
    // To lose a node while another is still catching up would be two faults, which three nodes do not promise to bear.
    for (const stream of STREAMS) await this.cluster.replicated(stream);
    const lost = await this.cluster.leaderOf(STREAMS[0]);
    await lost.stop('SIGKILL');
    this.nodes = this.nodes.filter((node) => node !== lost);
    return 'the leader lost for good';
  }
}
