import type { DeliveryRefusal, PatchRefusal } from './types.js';

/** Ends the work on a patch or a delivery, and becomes its answer. */
export class RepositoryRefusal<
  Reason extends PatchRefusal | DeliveryRefusal = PatchRefusal | DeliveryRefusal,
> extends Error {
  override readonly name = 'RepositoryRefusal';

  constructor(
    readonly reason: Reason,
    message: string,
    readonly retryAfterMs: number | null = null,
  ) {
    super(message);
  }
}
