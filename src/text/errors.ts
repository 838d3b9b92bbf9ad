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

const DENIAL =
  /\b(EACCES|EPERM|permission denied|operation not permitted|access (is )?denied|unauthori[sz]ed|not authori[sz]ed|forbidden|authentication (failed|failure|required)|(HTTP|status|answered|code) 40[13])\b/i;

/** Whether a failure's words say that credentials or permissions were at fault, which no retry mends. */
export function isDenial(message: string): boolean {
  return DENIAL.test(message);
}
