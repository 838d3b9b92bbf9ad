import { Cron } from 'croner';
import { didYouMean } from '../../contracts/suggest.js';
import { orElse } from '../../text/errors.js';
import * as v from './values.js';

export const schedule = v.scalar('a cron schedule', v.ANY_SCALAR, (value) => {
  // A text with a colon would be taken for a single date.
  const next = !value.includes(':') && orElse(() => new Cron(value.trim()).nextRun(), false);
  if (next) return value.trim();
  if (next === null) return new v.InvalidValue('this schedule never comes due');
  return new v.InvalidValue('expected a cron schedule such as "0 3 * * *" (minute, hour, day, month, weekday)');
});

export const timezone = v.scalar('a time zone', v.ANY_SCALAR, (value) => {
  try {
    return new Intl.DateTimeFormat('en', { timeZone: value }).resolvedOptions().timeZone;
  } catch {
    return new v.InvalidValue(
      `expected a time zone such as Europe/Paris${didYouMean(value, Intl.supportedValuesOf('timeZone'))}`,
    );
  }
});
