import type { Config } from '../../contracts/config.js';
import type { Features } from '../../contracts/settings.js';
import { access } from './access.js';
import { checks } from './checks.js';
import { codeFix } from './code-fix.js';
import { fleet } from './fleet.js';
import { investigation } from './investigation.js';
import { notify } from './notify.js';
import { repair } from './repair.js';
import { skills } from './skills.js';
import { transforms } from './transforms.js';
import type { Section, SectionContext } from './section.js';

const BY_FEATURE: { readonly [Name in keyof Features]: Section<Features[Name]> } = {
  notify,
  skills,
  repair,
  access,
  checks,
  investigation,
  transforms,
  codeFix,
  fleet,
};

export const SECTIONS: readonly Section<unknown>[] = Object.values(BY_FEATURE);

export function resolveFeatures(config: Config, context: SectionContext): { features: Features; secrets: string[] } {
  const resolved = Object.entries<Section<unknown>>(BY_FEATURE).map(([name, section]) => {
    const settings = section.resolve(config, context);
    return { entry: [name, settings] as const, secrets: section.secrets?.(settings) ?? [] };
  });
  return {
    features: Object.fromEntries(resolved.map(({ entry }) => entry)) as unknown as Features,
    secrets: resolved.flatMap(({ secrets }) => secrets),
  };
}
