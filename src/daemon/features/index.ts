import { AccessFeature } from './access.js';
import { AccountFeature } from './account.js';
import { ChecksFeature } from './checks.js';
import { CodeFixFeature } from './code-fix.js';
import { FleetFeature } from './fleet.js';
import { InvestigationFeature } from './investigation.js';
import { NotifyFeature } from './notify.js';
import { SkillsFeature } from './skills.js';
import { TransformsFeature } from './transforms.js';
import type { Host } from './feature.js';

export interface Features {
  readonly notify: NotifyFeature;
  readonly skills: SkillsFeature;
  readonly checks: ChecksFeature;
  readonly account: AccountFeature;
  readonly investigation: InvestigationFeature;
  readonly transforms: TransformsFeature;
  readonly codeFix: CodeFixFeature;
  readonly fleet: FleetFeature;
  readonly access: AccessFeature;
}

export function createFeatures(host: Host): Features {
  return {
    notify: new NotifyFeature(host),
    skills: new SkillsFeature(host),
    checks: new ChecksFeature(host),
    account: new AccountFeature(host),
    investigation: new InvestigationFeature(host),
    transforms: new TransformsFeature(host),
    codeFix: new CodeFixFeature(host),
    fleet: new FleetFeature(host),
    access: new AccessFeature(host),
  };
}
