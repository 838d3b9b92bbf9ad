import type { Observation } from '../contracts/observation.js';
import type { DiagnosisClass } from '../contracts/words.js';
import { pause } from '../sys/pause.js';
import type { Assessment, Symptom } from './detector.js';

const ASSESS_EVERY_MS = 1000;
/** One odd reading decides nothing: a starved process that has just caught up looks idle. */
const AGREEING_READINGS = 3;

export interface HealthTimeoutsParts {
  assess(target: string, symptom: Symptom): Promise<Assessment>;
  /** Has the target observed again, so that the engine hears of a new cause. */
  observe(target: string): Promise<void>;
}

interface Episode {
  readonly instance: string | undefined;
  readonly ended: AbortController;
  cause?: Assessment;
}

/** Finds out why a controller's own health check times out, for as long as it does. */
export class HealthTimeouts {
  private readonly episodes = new Map<string, Episode>();

  constructor(private readonly parts: HealthTimeoutsParts) {}

  /** Takes each observation of a target. Gives the cause of its time-outs, once that is known. */
  causeOf(target: string, { timedOutAfterMs, instance, detail = '' }: Observation): Assessment | undefined {
    const known = this.episodes.get(target);
    if (timedOutAfterMs !== undefined && known && known.instance === instance) return known.cause;
    this.end(target);
    if (timedOutAfterMs === undefined) return undefined;
    const episode = { instance, ended: new AbortController() };
    this.episodes.set(target, episode);
    void this.follow(target, { kind: 'timeout', detail, tookMs: timedOutAfterMs }, episode);
    return undefined;
  }

  /** Stops following the targets that are not among these. */
  keep(targets: readonly string[]): void {
    for (const target of this.episodes.keys()) if (!targets.includes(target)) this.end(target);
  }

  private end(target: string): void {
    this.episodes.get(target)?.ended.abort();
    this.episodes.delete(target);
  }

  private async follow(target: string, symptom: Symptom, episode: Episode): Promise<void> {
    let last: DiagnosisClass | undefined;
    let agreeing = 0;
    do {
      const assessment = await this.parts.assess(target, symptom);
      agreeing = assessment.class === last ? agreeing + 1 : 1;
      last = assessment.class;
      if (agreeing < AGREEING_READINGS || last === episode.cause?.class) continue;
      episode.cause = assessment;
      await this.parts.observe(target);
    } while (await pause(ASSESS_EVERY_MS, episode.ended.signal));
  }
}
