import { Refused } from '../../text/errors.js';
import type { DeliveryRefusal, PatchRefusal } from './types.js';

/** Ends the work on a patch or a delivery, and becomes its answer. */
export class RepositoryRefusal extends Refused {
  constructor(
    override readonly reason: PatchRefusal | DeliveryRefusal,
    message: string,
    readonly retryAfterMs: number | null = null,
  ) {
    super(reason, message);
  }
}
