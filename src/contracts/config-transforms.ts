/** The keys that this adds to `repair`. */
export const transformsKeys = {};

/** The keys that it adds to a target's `repair`. */
export const transformsTargetKeys = {};
