export const DEFAULT_LOGS = { maxBytes: 10 * 1024 * 1024, keep: 3 };
export const DEFAULT_GRACE_MS = 10_000;
