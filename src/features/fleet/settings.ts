/** The most that `maxDisrupted` or a shared cap may be, which bounds a group's record. */
export const GROUP_LIMIT_MAX = 1000;

export interface GroupSettings {
  readonly maxDisrupted: number;
  readonly caps: { readonly max: number; readonly windowMs: number } | null;
  readonly slotTtlMs: number;
}

export interface FleetSettings {
  readonly groups: ReadonlyMap<string, GroupSettings>;
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly fleet: FleetSettings;
  }
}
