export type AccessSettings = Readonly<Record<string, never>>;
