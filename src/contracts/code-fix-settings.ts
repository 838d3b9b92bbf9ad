export type CodeFixSettings = Readonly<Record<string, never>>;
