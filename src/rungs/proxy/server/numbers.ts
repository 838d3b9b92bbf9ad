const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** A numeral's size as its significant digits and the place of the point, so that `1.50` and `15e-1` are alike. */
function normalised(numeral: string): string {
  const [, whole = '', fraction = '', exponent = '0'] = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(numeral) ?? [];
  const significant = /[1-9](?:\d*[1-9])?/.exec(whole + fraction);
  return significant ? `${significant[0]}e${whole.length - significant.index + Number(exponent)}` : '0';
}

/** Whether every number in a JSON text has the same value once it is parsed and written again. */
export function survivesRewriting(text: string): boolean {
  for (const [token] of text.matchAll(STRING_OR_NUMBER)) {
    if (token.startsWith('"')) continue;
    const number = Number(token);
    const rewritten = String(number);
    if (!Number.isFinite(number) || (rewritten !== token && normalised(rewritten) !== normalised(token))) return false;
  }
  return true;
}
