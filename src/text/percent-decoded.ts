import { orElse } from './errors.js';

/** Text that is not valid percent-encoding is left as it is. */
export const percentDecoded = (text: string): string => orElse(() => decodeURIComponent(text), text);
