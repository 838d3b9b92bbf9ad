import { Cron } from 'croner';
import { z } from 'zod';
import { didYouMean } from '../../contracts/suggest.js';
import { CLASSES, parseClass } from '../../contracts/words.js';
import { httpUrl, remoteAddress } from './network.js';
import {
  ANY_SCALAR,
  anyText,
  command,
  duration,
  durationOrZero,
  environment,
  InvalidValue,
  listOf,
  matching,
  numberIn,
  optional,
  path,
  scalar,
  section,
  text,
} from './values.js';

export const errorsSchema = section({
  count: numberIn('integer', 1, 100_000).describe('Failures of one route that make an incident.'),
  window: duration,
  share: numberIn('number', 0, 1).describe("The least share of the route's requests that must have failed as well."),
  maxRoutes: numberIn('integer', 1, 100_000).describe('How many routes are tracked.'),
});

export const proxySchema = z.strictObject({
  listen: remoteAddress,
  upstream: httpUrl.refine((url) => /^http:\/\/[^/?#@]+\/?$/i.test(url), 'expected http://host:port, with no path'),
  ...optional({
    hold: section({ timeout: durationOrZero, max: numberIn('integer', 0, 100_000) }).describe(
      'How long, and how many, requests wait for an upstream that is not there.',
    ),
    timeout: duration.describe('How long the upstream may take to begin its answer.'),
    shed: listOf(matching(/^([A-Z]+ )?\/\S*$/, 'a route such as /reports/* or "POST /export"')).describe(
      'The low-priority routes, which a shed answers with 503.',
    ),
  }),
});

const schedule = scalar('a cron schedule', ANY_SCALAR, (value) => {
  const refusal = new InvalidValue('expected a cron schedule such as "0 3 * * *" (minute, hour, day, month, weekday)');
  try {
    // A text with a colon would be taken for a single date.
    if (value.includes(':')) return refusal;
    return new Cron(value.trim()).nextRun() ? value.trim() : new InvalidValue('this schedule never comes due');
  } catch {
    return refusal;
  }
});

const timezone = scalar('a time zone', ANY_SCALAR, (value) => {
  try {
    return new Intl.DateTimeFormat('en', { timeZone: value }).resolvedOptions().timeZone;
  } catch {
    return new InvalidValue(
      `expected a time zone such as Europe/Paris${didYouMean(value, Intl.supportedValuesOf('timeZone'))}`,
    );
  }
});

export const jobSchema = z.strictObject({
  schedule,
  ...optional({
    timezone,
    command,
    cwd: path,
    env: environment,
    timeout: duration.describe('How long one run may take.'),
    grace: duration.describe('How late a run or a check-in may be before it counts as missed.'),
    failures: numberIn('integer', 1, 1000).describe('Failures in a row that make an incident.'),
  }),
});

const diagnosisClass = scalar(
  'a class',
  { type: 'string' },
  (value) =>
    parseClass(value) ?? new InvalidValue(`expected one of ${CLASSES.join(', ')}${didYouMean(value, CLASSES)}`),
);

export const alertRuleSchema = z.strictObject({
  match: z.record(z.string(), anyText).describe('Labels that the alert must have, with exactly these values.'),
  target: text("a target's name").describe("A target's name, in which {label} stands for that label's value."),
  class: diagnosisClass,
});
