import { Refused } from '../../text/errors.js';

/** Ends the work on a patch or a delivery, and becomes its answer. */
export class RepositoryRefusal extends Refused {
  constructor(
    reason: string,
    message: string,
    /** Set where the same request may succeed later. */
    readonly retryAfterMs: number | null = null,
  ) {
    super(reason, message);
  }
}
