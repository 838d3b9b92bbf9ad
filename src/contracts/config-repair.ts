import { z } from 'zod';
import { codeFixKeys, codeFixTargetKeys } from './config-code-fix.js';
import { investigationKeys, investigationTargetKeys } from './config-investigation.js';
import { httpUrl } from './config-network.js';
import { transformsKeys, transformsTargetKeys } from './config-transforms.js';
import { anyText, flag, matching, optional, path, section } from './config-values.js';

/** It reaches git as an argument, so it must not look like an option. */
const gitName = (what: string): z.ZodType<string> => matching(/^(?!.*\.\.)\w[\w./+@-]{0,199}$/, what);

const repoSchema = z.strictObject({
  path: path.describe('The checkout that the target runs from. It is only read.'),
  ...optional({
    branch: gitName("a branch's name").describe('The branch that repairs are meant for.'),
    remote: gitName("a remote's name").describe('Where a repair is pushed.'),
    github: matching(/^[\w.-]+\/[\w.-]+$/, 'owner/name').describe('The repository that gets the pull request.'),
  }),
});

export const repairSchema = section({
  enabled: flag.describe('Switches investigation, transforms and code fixes on or off together.'),
  github: section({ token: anyText, url: httpUrl.describe('The root of the REST API.') }),
  ...investigationKeys,
  ...transformsKeys,
  ...codeFixKeys,
});

export const targetRepairSchema = section({
  repo: repoSchema,
  ...investigationTargetKeys,
  ...transformsTargetKeys,
  ...codeFixTargetKeys,
});
