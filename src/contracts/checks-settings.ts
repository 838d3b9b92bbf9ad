export type ChecksSettings = Readonly<Record<string, never>>;
