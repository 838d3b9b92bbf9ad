import type { Issue } from '../contracts/access-views.js';

export function issue(
  kind: string,
  urgency: Issue['urgency'],
  title: string,
  detail: string,
  next: string,
  more: Partial<Issue> = {},
): Issue {
  const none = { target: null, incident: null, since: null, acknowledgedBy: null };
  return { kind, urgency, title, detail, ...none, next: `remedyd ${next}`, ...more };
}
