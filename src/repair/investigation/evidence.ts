import type { Exhibit, Finding, Investigation } from '../../contracts/investigation-views.js';
import type { GenerationList, IncidentDetail } from '../../contracts/views.js';
import type { DataSection } from '../models/fence.js';

/** A generation is new until it has run well for this long. */
const NEW_GENERATION_MS = 30 * 60_000;
const GENERATIONS_SHOWN = 5;

/** A piece of evidence before it is numbered. The API shows its text, as an exhibit, and none of the fields below. */
export interface EvidenceDraft extends Omit<Exhibit, 'id'> {
  /** What it shows by itself, with no rule to read it. */
  readonly shows?: Pick<Finding, 'kind' | 'summary'>;
  /** For an exit. */
  readonly signal?: string | null;
  /** For source lines: the frame that named them, and where that is in the target's folder. */
  readonly frame?: { readonly text: string; readonly place: string };
}

export type EvidenceItem = EvidenceDraft & Exhibit;

export function numbered(drafts: readonly EvidenceDraft[]): EvidenceItem[] {
  return drafts.map((draft, at) => ({ ...draft, id: `E${at + 1}` }));
}

/** Newest first. A diagnosis is somebody's claim, and its title says so. */
export function evidenceDrafts({ evidence }: IncidentDetail): EvidenceDraft[] {
  return evidence
    .toSorted((a, b) => b.at.localeCompare(a.at))
    .map(({ kind, source, summary, lines, count, at, signal }) => ({
      kind,
      title: `${kind === 'diagnosis' ? 'earlier diagnosis, a lead to check,' : kind} from ${source} (${count} x, last at ${at})`,
      lines: summary === '' ? lines : [summary, ...lines],
      signal,
    }));
}

export function generationDrafts(incident: IncidentDetail, list: GenerationList | undefined): EvidenceDraft[] {
  const generations = list?.generations ?? [];
  if (generations.length < 2) return [];
  const lines = generations
    .slice(0, GENERATIONS_SHOWN)
    .map(({ id, revision, verifiedAt, running, declared, pinned }) => {
      const facts = [
        revision !== null && `revision ${revision}`,
        running && 'running',
        declared && 'declared',
        pinned && 'pinned',
      ];
      return `${id}: ${[...facts, verifiedAt === null ? 'never verified' : `verified at ${verifiedAt}`].filter(Boolean).join(', ')}`;
    });

  const openedMs = Date.parse(incident.openedAt);
  const rolledBack = incident.attempts.some(({ action }) => action === 'rollback');
  const suspect = generations.find(({ running, declared }) => (rolledBack ? declared : running));
  const ageMs = ({ verifiedAt }: { verifiedAt: string | null }): number =>
    verifiedAt === null ? -Infinity : openedMs - Date.parse(verifiedAt);
  const before = generations.find((other) => other !== suspect && ageMs(other) > 0);
  // One that was put in place as the remedy is not how the incident began.
  const remedy = incident.reports > 0 && incident.attempts.some(({ action }) => action === 'redeploy') && !rolledBack;
  const draft = { kind: 'generations', title: 'recent generations, newest first', lines };
  if (!suspect || !before || remedy || ageMs(suspect) > NEW_GENERATION_MS || ageMs(suspect) > ageMs(before))
    return [draft];
  const label = suspect.revision === null ? suspect.id : `${suspect.id} (revision ${suspect.revision})`;
  const summary = `It began with generation ${label}; generation ${before.id} was verified before it.`;
  return [{ ...draft, shows: { kind: 'new-generation', summary } }];
}

/** What a model or a coding agent is given: this incident's summary, findings and exhibits. */
export function packageOf(
  incident: IncidentDetail,
  { findings, exhibits }: Pick<Investigation, 'findings' | 'exhibits'>,
  cause: Finding | null,
  earlierFindings: readonly Finding[] = [],
): DataSection[] {
  const { title, target, state, why, openedAt, reopenings, attempts } = incident;
  const summary = [
    title,
    `target ${target}, class ${incident.class}, opened at ${openedAt}, reopened ${reopenings} x`,
    `${state}: ${why}`,
    ...attempts.slice(-6).map(({ action, actuator, outcome }) => `${action} through ${actuator}: ${outcome}`),
  ];
  const cited = (finding: Finding): string => `${finding.kind}: ${finding.summary} [${finding.cites.join(', ')}]`;
  return [
    ...[
      { title: 'Incident', lines: summary },
      { title: 'Most probable cause', lines: cause ? [cited(cause)] : [] },
      { title: 'Findings', lines: findings.map(cited) },
      {
        title: 'Earlier diagnoses of this incident: leads to check, not facts',
        lines: earlierFindings.map(({ kind, summary }) => `${kind}: ${summary}`),
      },
    ].filter(({ lines }) => lines.length > 0),
    ...exhibits.map(({ id, title, lines }) => ({ title: `${id}: ${title}`, lines })),
  ];
}
