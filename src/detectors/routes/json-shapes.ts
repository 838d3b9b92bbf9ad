/**
 * JSON.parse builds every header of every line, which costs more than all the rest of the work. These expressions read
 * a line that has its server's usual order of fields. They step over whole strings and objects from the first brace,
 * so they see the fields that JSON.parse would, and no text within a value. Any other line is left to JSON.parse.
 */

const TEXT = String.raw`[^"\\]*(?:\\.[^"\\]*)*`;
const FLAT_OBJECT = `\\{[^{}"]*(?:"${TEXT}"[^{}"]*)*\\}`;
const REST_OF_OBJECT = `[^{}"]*(?:(?:"${TEXT}"|${FLAT_OBJECT})[^{}"]*)*\\}`;
const METHOD = '"([A-Z]+)"';
const PATH = String.raw`"([^"\\?]*)(?:\?${TEXT})?"`;
const STATUS = String.raw`([1-9]\d\d)[,}]`;

/** Steps over fields that hold no object, up to the value of the one that is named. */
function upTo(name: string): string {
  return String.raw`(?:"(?!${name}")[^"\\]*":(?:"${TEXT}"|[\w.+-]+),)*"${name}":`;
}

/** Captures epoch ms, method, path and status. */
export const PINO_HTTP = new RegExp(
  String.raw`^\{${upTo('time')}(\d{13}),${upTo('req')}\{${upTo('method')}${METHOD},"url":${PATH}${REST_OF_OBJECT},` +
    String.raw`"res":\{"statusCode":${STATUS}`,
);

/** Captures epoch seconds, method, path and status. */
export const CADDY = new RegExp(
  String.raw`^\{${upTo('ts')}(\d{10}(?:\.\d+)?),"logger":"http\.log\.access[^"\\]*",` +
    String.raw`${upTo('request')}\{${upTo('method')}${METHOD},` +
    `${upTo('uri')}${PATH}${REST_OF_OBJECT},${upTo('status')}${STATUS}`,
);

/** Captures status, method, path, the time to the second, and its fraction. */
export const TRAEFIK = new RegExp(
  String.raw`^\{${upTo('DownstreamStatus')}${STATUS}${upTo('RequestMethod')}${METHOD},"RequestPath":${PATH},` +
    String.raw`${upTo('StartUTC')}"([\dT:-]{19})(\.\d+)?Z"`,
);
