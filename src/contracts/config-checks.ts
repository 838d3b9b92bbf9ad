/** The keys that this adds to the top level. */
export const checksKeys = {};
