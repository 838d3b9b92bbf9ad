export type InvestigationSettings = Readonly<Record<string, never>>;
