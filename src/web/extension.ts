import { createContext, type ComponentType, type VNode } from 'preact';
import type { StatusView, TargetView } from '../contracts/views.js';

export interface OverviewPart {
  /** A warning for the headline, if nothing here needs a person. */
  readonly warning: string | null;
  readonly aboveTargets?: VNode | false;
  readonly belowTargets?: VNode | false;
}

/** What a feature adds to the Health page, from its `web/index.tsx`. */
export interface Extension {
  /** A tab of its own, at `#/<path>`. */
  readonly page?: {
    readonly title: string;
    readonly path: string;
    readonly View: ComponentType<{ status: StatusView; query: URLSearchParams }>;
  };
  /** A section at the end of another's tab, by that tab's path. */
  readonly below?: Readonly<Record<string, ComponentType>>;
  readonly TargetSection?: ComponentType<{ name: string }>;
  readonly useOverview?: () => OverviewPart;
  /** The sections of an incident's Repair tab. Lower orders come first, and each node has a key. */
  readonly useRepair?: (incident: string, target: TargetView | undefined) => { order: number; node: VNode }[];
}

/** The list never changes, so its hooks may be called in a loop. */
export const Extensions = createContext<readonly Extension[]>([]);
