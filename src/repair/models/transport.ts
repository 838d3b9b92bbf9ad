import type { ClientOptions as AnthropicOptions } from '@anthropic-ai/sdk';
import type { ClientOptions as OpenAIOptions } from 'openai';
import type { ModelSettings } from './port.js';

const ANSWER_MAX_BYTES = 4 * 1024 * 1024;

/** Reads the whole body, so that the library's time-out covers it, and follows no redirect, which would take the key along. */
async function boundedFetch(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, redirect: 'manual' });
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > ANSWER_MAX_BYTES) throw new Error(`the answer is larger than ${ANSWER_MAX_BYTES / 1024 / 1024} MiB`);
    chunks.push(chunk);
  }
  return new Response(bytes > 0 ? Buffer.concat(chunks) : null, { status: response.status, headers: response.headers });
}

/** What both libraries are given. Without a key they would look for one, so they get a stand-in that is never sent. */
export function clientOptions({ url, apiKey, timeoutMs }: ModelSettings): AnthropicOptions & OpenAIOptions {
  return {
    baseURL: url,
    apiKey: apiKey ?? 'none',
    defaultHeaders: apiKey === null ? { authorization: null } : {},
    timeout: timeoutMs,
    maxRetries: 0,
    logLevel: 'off',
    fetch: boundedFetch,
  };
}
