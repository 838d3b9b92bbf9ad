import type { Investigation } from '../../contracts/investigation-views.js';
import type { IncidentDetail } from '../../contracts/views.js';
import { withoutDetail } from '../../daemon/incidents.js';
import { summarise } from '../../engine/incident-view.js';
import { messageOf } from '../../text/errors.js';
import type { InvestigationPort } from './port.js';

const UNWRITTEN_MAX = 8;

const archive = (): Promise<typeof import('./archive.js')> => import('./archive.js');

/** Stores the investigations that have ended, and announces each in the log and as a notice. */
export class InvestigationStore {
  /** Those that could not be written stay in memory, since a full disk may be the very cause that they found. */
  private readonly unwritten = new Map<string, Investigation>();

  constructor(private readonly host: InvestigationPort) {}

  async read(incident: string): Promise<Investigation | null> {
    return this.unwritten.get(incident) ?? (await archive()).readInvestigation(this.host.settings().stateDir, incident);
  }

  async write(investigation: Investigation): Promise<void> {
    const { loop, log } = this.host;
    const { incident } = investigation;
    this.unwritten.delete(incident);
    try {
      await (
        await archive()
      ).writeInvestigation(this.host.settings().stateDir, investigation, new Set(loop.state.incidents.keys()));
    } catch (error) {
      log.warn({ incident }, `the investigation of incident ${incident} is kept in memory only: ${messageOf(error)}`);
      this.unwritten.set(incident, investigation);
      for (const old of [...this.unwritten.keys()].slice(0, -UNWRITTEN_MAX)) this.unwritten.delete(old);
    }
  }

  announce({ cause, remedy, why, startedAt }: Investigation, asRead: IncidentDetail): void {
    const { loop, log, events, peers } = this.host;
    const { id, target } = asRead;
    events.emit('changed', 'repair', id);
    if (!remedy) {
      log.warn({ incident: id, target }, `the investigation of ${target} #${id} failed: ${why ?? ''}`);
      return;
    }
    const label = cause?.model ? `Probable cause, as ${cause.model} suggests` : 'Probable cause';
    const summary = `${cause ? `${label}: ${cause.summary.replace(/\.?$/, '.')}` : 'No cause was found.'} ${remedy.summary}`;
    log.info({ incident: id, target, cause: cause?.kind ?? null }, `${target} #${id} was investigated. ${summary}`);
    const open = loop.state.incidents.get(id);
    peers.paging.notice({
      kind: 'investigated',
      key: `${id}-${Date.parse(startedAt ?? '')}`,
      incident: open ? summarise(open) : withoutDetail(asRead),
      summary,
      next: remedy.next,
    });
  }
}
