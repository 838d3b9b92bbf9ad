export type Investigation = Readonly<Record<string, never>>;
