/** A failure that the user can put right. Its message is the whole story, so it is shown without a stack. */
export class UserError extends Error {
  override readonly name: string = 'UserError';

  constructor(
    message: string,
    readonly exitCode: 1 | 2 = 1,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(error: unknown): string {
  // A connection that was refused on several addresses arrives as an AggregateError with no message.
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Whether credentials or permissions were at fault, by the code or HTTP status of the error or of its causes. */
export function isDenial(error: unknown): boolean {
  const seen = new Set<Error>();
  for (let link = error; link instanceof Error && !seen.has(link); link = link.cause) {
    seen.add(link);
    const status = 'statusCode' in link ? link.statusCode : 'status' in link ? link.status : undefined;
    if (status === 401 || status === 403 || codeOf(link) === 'EACCES' || codeOf(link) === 'EPERM') return true;
  }
  return false;
}

/** Why something was not done, by a name that stays the same from release to release. */
export class Refused extends Error {
  override readonly name = 'Refused';

  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** What `step` gives, or `fallback` if it fails for any reason. */
export function orElse<Value, Fallback>(step: () => Value, fallback: Fallback): Value | Fallback {
  try {
    return step();
  } catch {
    return fallback;
  }
}

/** What `step` gives, or `fallback` if its file or folder does not exist. Any other failure is thrown. */
export function unlessMissing<Value, Fallback>(step: () => Value, fallback: Fallback): Value | Fallback {
  try {
    return step();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return fallback;
    throw error;
  }
}

/** For a step whose failure leaves nothing more to try, and without which the caller is still correct. */
export function ifPossible(step: () => void): void {
  orElse(step, undefined);
}
