/** The keys that this adds to `repair`. */
export const codeFixKeys = {};

/** The keys that it adds to a target's `repair`. */
export const codeFixTargetKeys = {};
