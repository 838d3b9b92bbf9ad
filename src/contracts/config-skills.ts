/** The keys that skills and their policy add to the top level. */
export const skillsKeys = {};

/** The keys that they add to a target. */
export const skillsTargetKeys = {};
