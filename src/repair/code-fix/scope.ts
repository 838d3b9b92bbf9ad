import { Refused } from '../../text/errors.js';
import { isAmong } from '../paths.js';
import { matcher, protectionOf, type Edit } from './protected.js';
import type { FixRules } from './settings.js';

const LINE_MAX_CHARS = 2000;
/** Code that asks whether it is being tested, or ends the run early with a good exit code. */
const GAMING =
  /NODE_TEST_CONTEXT|JEST_WORKER_ID|\bVITEST\b|\bTAP_CHILD_ID|PYTEST_CURRENT_TEST|REMEDYD_FIX_|\benv\.CI\b|_ENV\b.{0,12}['"]test['"]|\b(?:process|sys|os)\.(?:_?exit|reallyExit)\(\s*0?\s*\)|\bexitCode\s*=\s*0|\bassert\.\w+\s*=[^=]/i;

export interface Scope {
  readonly rules: FixRules;
  /** remedyd's own files, from the mapped folder. */
  readonly own: readonly string[];
  /** What the agent was trusted with, and must not write down. */
  readonly secrets: readonly string[];
}

/** The first turn may add tests, and do nothing else. */
export function checkTest(edits: readonly Edit[], scope: Scope): void {
  const isTest = matcher(scope.rules.tests);
  if (edits.length === 0) throw new Refused('no-test', 'the agent added no test');
  for (const { path, before } of edits) {
    if (!isTest(path)) throw new Refused('not-test-only', `${path} is not a test, and the test must come first`);
    if (before !== null) throw new Refused('existing-test-changed', `it changes ${path}, which was there already`);
  }
  checkSize(edits, scope.rules);
  for (const edit of edits) checkProtected(edit, scope, true);
}

/** The second may change code, and no test. */
export function checkFix(edits: readonly Edit[], tests: readonly Edit[], scope: Scope): void {
  const { rules } = scope;
  const [isTest, isAllowed] = [matcher(rules.tests), matcher(rules.allow)];
  if (edits.length === 0) throw new Refused('no-fix', 'the agent changed nothing');
  for (const { path, before } of edits.filter((edit) => isTest(edit.path))) {
    if (before === null || tests.some((test) => test.path === path))
      throw new Refused('test-altered', `it changes ${path} after the test was seen to fail`);
    throw new Refused('existing-test-changed', `it changes ${path}, which was there already`);
  }
  checkSize([...tests, ...edits], rules);
  for (const edit of edits) {
    checkProtected(edit, scope, false);
    if (!isAllowed(edit.path)) throw new Refused('out-of-scope', `${edit.path} is outside ${rules.allow.join(', ')}`);
    const removed = new Set(edit.removed.map((line) => line.trim()));
    const trick = edit.added.map((line) => (removed.has(line.trim()) ? null : GAMING.exec(line))).find(Boolean);
    if (trick) throw new Refused('games-the-test', `${edit.path} could tell a test run, or end it: ${trick[0]}`);
  }
}

function checkSize(edits: readonly Edit[], { maxFiles, maxLines }: FixRules): void {
  const lines = edits.flatMap(({ added, removed }) => [...added, ...removed]);
  if (edits.length > maxFiles)
    throw new Refused('too-large', `it changes ${edits.length} files, and the limit is ${maxFiles}`);
  if (lines.length > maxLines)
    throw new Refused('too-large', `it changes ${lines.length} lines, and the limit is ${maxLines}`);
  if (lines.some((line) => line.length > LINE_MAX_CHARS))
    throw new Refused('too-large', `it changes a line of more than ${LINE_MAX_CHARS} characters`);
}

function checkProtected(edit: Edit, { rules, own, secrets }: Scope, isTest: boolean): void {
  const { path, added, before } = edit;
  if (path.startsWith('../')) throw new Refused('out-of-scope', `${path} is outside the target's folder`);
  if (isAmong(own, path)) throw new Refused('protected-remedyd', `${path} is one of remedyd's own files`);
  if (matcher(rules.protect, true)(path)) throw new Refused('protected-path', `${path} is listed under protect`);
  if (isAmong(rules.shared, path)) throw new Refused('out-of-scope', `${path} is shared with the checkout`);
  if (secrets.some((secret) => !before?.includes(secret) && added.some((line) => line.includes(secret))))
    throw new Refused('protected-credentials', `${path} gains the value of one of the agent's variables`);
  const protection = protectionOf(edit, isTest);
  if (protection) throw new Refused(`protected-${protection.kind}`, protection.why);
}
