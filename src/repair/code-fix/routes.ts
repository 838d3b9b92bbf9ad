import { z } from 'zod';
import { bodyOf, commandRoute, ok, viewRoute, type Route } from '../../api/route.js';
import { withService } from '../routes.js';
import type { CodeFixFeature } from './feature.js';

const approvalSchema = z.strictObject({
  fingerprint: z
    .string()
    .regex(/^[0-9a-f]{12,64}$/, 'expected 12 to 64 hexadecimal digits')
    .describe('That of the diff which was read, or its first 12 digits or more.'),
});

export const ROUTES: readonly Route<Pick<CodeFixFeature, 'list' | 'service'>>[] = [
  viewRoute('/incidents/{id}/code-fixes', {
    summary: "An incident's code fixes in full, and whether another can be started.",
    response: 'IncidentCodeFixes',
    answer: withService((fixes, id) => fixes.ofIncident(id)),
  }),
  commandRoute('/incidents/{id}/code-fixes', {
    role: 'reviewer',
    summary: 'Set the coding agent to work on an incident. If a fix is already under way, it answers with that one.',
    response: 'CodeFix',
    status: 202,
    answer: async ({ service: feature, params: [id = ''], actor }) => ({
      status: 202,
      body: await (await feature.service()).start(id, actor),
    }),
  }),
  viewRoute('/code-fixes', {
    summary: 'Every code fix that is kept.',
    response: 'CodeFixList',
    answer: ({ service }) => ok(service.list()),
  }),
  viewRoute('/code-fixes/{id}', {
    summary: 'One code fix, with its checks and its diff.',
    response: 'CodeFix',
    answer: withService((fixes, id) => fixes.show(id)),
  }),
  viewRoute('/code-fixes/{id}/patch', {
    summary: 'The exact diff, for git apply.',
    response: 'text/x-diff',
    answer: async ({ service: feature, params: [id = ''] }) => ({
      status: 200,
      type: 'text/x-diff; charset=utf-8',
      text: await (await feature.service()).patch(id),
    }),
  }),
  commandRoute('/code-fixes/{id}/approve', {
    role: 'reviewer',
    summary: 'Approve the diff that has this fingerprint, and deploy it as a new generation.',
    request: approvalSchema,
    response: 'CodeFix',
    answer: withService((fixes, id, actor, body) =>
      fixes.review.approve(id, bodyOf(approvalSchema, body), actor).then(() => fixes.show(id)),
    ),
  }),
  commandRoute('/code-fixes/{id}/reject', {
    role: 'reviewer',
    summary: 'Turn a ready fix down, or call off one that is being prepared.',
    response: 'CodeFix',
    answer: withService((fixes, id, actor) => fixes.review.reject(id, actor).then(() => fixes.show(id))),
  }),
  commandRoute('/code-fixes/{id}/deliver', {
    role: 'reviewer',
    summary: 'Push an approved fix as a branch, and open its pull request, once.',
    response: 'CodeFix',
    answer: withService((fixes, id, actor) => fixes.deliver(id, actor)),
  }),
];
