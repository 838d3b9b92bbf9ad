import { setTimeout as delay } from 'node:timers/promises';
import type { ModelCheck } from '../../contracts/investigation-views.js';
import { messageOf } from '../../text/errors.js';
import { ask, type Asked, type Question } from '../models/ask.js';
import type { DataSection } from '../models/fence.js';
import type { InvestigationPort } from './port.js';
import { scrub } from './scrub.js';
import { withWorker, type Call } from './worker.js';

const DATA_LINE_MAX_CHARS = 2000;

/** The answer is checked here, against a schema that cannot cross to the worker; only the requests are made there. */
export function askThrough<Answer>(
  host: InvestigationPort,
  call: Call,
  question: Question<Answer>,
  cancel: AbortSignal,
): Promise<Asked<Answer>> {
  const { redactor } = host;
  const clean = (text: string): string => scrub(redactor.clean(text, DATA_LINE_MAX_CHARS));
  const data = question.data.map(({ title, lines }): DataSection => ({ title: clean(title), lines: lines.map(clean) }));
  return ask(
    host.settings().investigation.models,
    { ...question, data },
    {
      complete: (model, prompt) =>
        call('complete', { model, prompt }, model.timeoutMs).catch((error: unknown) => {
          return cancel.aborted
            ? { failure: 'denied', detail: 'the daemon is shutting down' }
            : { failure: 'unavailable', detail: messageOf(error) };
        }),
      wait: (ms) => delay(ms, undefined, { signal: cancel }).catch(() => undefined),
      clean: (text) => redactor.clean(text),
    },
  );
}

export function askModels<Answer>(
  host: InvestigationPort,
  question: Question<Answer>,
  cancel: AbortSignal,
): Promise<Asked<Answer>> {
  return withWorker(cancel, (call) => askThrough(host, call, question, cancel));
}

export async function checkModels(host: InvestigationPort, cancel: AbortSignal): Promise<ModelCheck[]> {
  const { models } = host.settings().investigation;
  const checks = await withWorker(cancel, (call) => call('checkModels', models)).catch((error: unknown) =>
    models.map(({ name, provider, model }) => ({ name, provider, model, ok: false, detail: messageOf(error) })),
  );
  return checks.map((check) => ({ ...check, detail: host.redactor.clean(check.detail) }));
}
