import type { DeliveryRefusal } from '../delivery/types.js';
import type { PatchRefusal } from './types.js';

/** Ends the work on a patch or a delivery, and becomes its answer. */
export class Refusal<Reason extends PatchRefusal | DeliveryRefusal = PatchRefusal | DeliveryRefusal> extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly reason: Reason,
    message: string,
    readonly retryAfterMs: number | null = null,
  ) {
    super(message);
  }
}
