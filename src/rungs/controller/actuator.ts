import { ActuatorError, type ActionRequest, type Actuator, type Done } from '../../contracts/actuator.js';
import { decode } from '../../contracts/decode.js';
import { actReplySchema, type ActRequest } from '../../contracts/messages.js';
import type { Target } from '../../contracts/settings.js';
import { subjects } from '../../contracts/subjects.js';
import type { RungContext } from '../../daemon/rungs.js';
import { withinAwake } from '../../sys/awake-timeout.js';
import { formatDuration } from '../../text/duration.js';
import { printable } from '../../text/printable.js';
import { isoTime } from '../../text/time.js';

type Question = Pick<ActionRequest<Target>, 'attempt' | 'action' | 'untilMs'>;

/** The second rung: asks the orchestrator that owns a worker, and needs no privilege of its own. */
export function createControllerActuator({ bus, log }: Pick<RungContext, 'bus' | 'log'>): Actuator<Target> {
  async function ask(target: Target, { attempt, action, untilMs }: Question, cancel: AbortSignal): Promise<Done> {
    cancel.throwIfAborted();
    if (!target.controller) throw new ActuatorError('permanent', `${target.name} declares no controller`);
    const { name, timeoutMs } = target.controller;
    const until = untilMs === null ? null : isoTime(untilMs);
    const request: ActRequest = { v: 1, attempt, target: target.name, action, until };
    log.debug({ target: target.name, controller: name, attempt }, `asking the controller to ${action}`);
    const answer = await withinAwake(timeoutMs, (signal) => bus.request(subjects.act(name), request, signal), cancel);
    const who = `the controller ${name}`;
    if (answer.kind === 'reply') return read(who, request, answer.body);
    if (answer.kind === 'unsent') throw new ActuatorError('transient', `${who} could not be asked: ${answer.detail}`);
    throw new ActuatorError('uncertain', `${who} did not answer within ${formatDuration(timeoutMs)}`);
  }

  return {
    capabilities: (target) => target.controller?.actions ?? [],
    observe: () => Promise.resolve({ state: 'unknown' }),
    act: (request, signal) => ask(request.target, request, signal),
    async undo({ action, attempt, target, untilMs }, signal) {
      const nowMs = Date.now();
      // The controller ends a shed at its deadline by itself, so to end one early is to move the deadline.
      if (action !== 'shed' || (untilMs !== null && untilMs <= nowMs)) return undefined;
      return ask(target, { action, attempt: `${attempt}-end`, untilMs: nowMs }, signal);
    },
  };
}

function read(who: string, { attempt, action }: ActRequest, body: Uint8Array): Done {
  const decoded = decode(actReplySchema, body);
  if (!decoded.ok) {
    const cause = isStreamAck(body) ? 'a JetStream stream takes in its subject and answered in its place' : null;
    throw new ActuatorError('unknown', `the reply of ${who} cannot be read: ${cause ?? printable(decoded.detail)}`);
  }
  const reply = decoded.message;
  if (reply.attempt !== attempt) throw new ActuatorError('unknown', `${who} answered for another attempt`);
  const detail = reply.detail ? printable(reply.detail) : undefined;
  if (reply.result === 'done') return { detail };
  throw new ActuatorError('permanent', `${who} ${reply.result} to ${action}${detail ? `: ${detail}` : ''}`);
}

function isStreamAck(body: Uint8Array): boolean {
  return /^\{\s*"stream"\s*:.*"seq"\s*:/.test(Buffer.from(body.subarray(0, 512)).toString());
}
