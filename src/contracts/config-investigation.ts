/** The keys that this adds to `repair`. */
export const investigationKeys = {};

/** The keys that it adds to a target's `repair`. */
export const investigationTargetKeys = {};
