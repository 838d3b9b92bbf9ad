import { HttpError } from '../api/route.js';
import { Refused } from '../text/errors.js';

/** The name of a refusal, or `otherwise` for an error that was not foreseen. */
export function reasonOf(error: unknown, otherwise: string): string {
  return error instanceof Refused || error instanceof HttpError ? error.reason : otherwise;
}
