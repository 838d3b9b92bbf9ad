import { SLOW_WORK_MS, WorkerQueue } from '../../sys/worker/queue.js';
import type { DeliveryRequest, DeliveryResult } from './types.js';

export type DeliveryTasks = Readonly<
  Record<'deliver', (request: Omit<DeliveryRequest, 'signal'>, signal: AbortSignal) => Promise<DeliveryResult>>
>;

export function deliveryQueue(closing: AbortSignal): WorkerQueue<DeliveryTasks> {
  return new WorkerQueue(new URL('worker-main.js', import.meta.url), SLOW_WORK_MS, closing);
}
