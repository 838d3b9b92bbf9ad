export type TransformsSettings = Readonly<Record<string, never>>;
