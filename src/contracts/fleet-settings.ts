export type FleetSettings = Readonly<Record<string, never>>;
