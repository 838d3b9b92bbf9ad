import { PERMISSIONS, type Permission } from '../../../contracts/skill.js';
import type { PolicyRules, RuleConfig } from '../schema.js';
import type { SkillView } from '../views.js';
import type { Entry } from './catalogue.js';

type Rule = RuleConfig & { readonly key: string };

/** The rules that match, in tiers from the most specific to the least. */
function tiersFor({ name, tags, safety }: Entry, policy: PolicyRules): Rule[][] {
  const pick = (kind: 'skills' | 'tags' | 'safety', keys: readonly string[]): Rule[] =>
    Object.entries<RuleConfig | null | undefined>(policy?.[kind] ?? {})
      .filter(([key]) => keys.includes(key))
      .map(([key, rule]) => ({ ...rule, key: `policy.${kind}.${key}` }));
  return [pick('skills', [name]), pick('tags', tags), pick('safety', [safety])];
}

/** The strictest rule in the first tier that says anything. `strictness` is undefined for a rule that is silent. */
function deciding(tiers: readonly Rule[][], strictness: (rule: Rule) => number | undefined): Rule | undefined {
  const spoken = tiers.map((tier) => tier.filter((rule) => strictness(rule) !== undefined));
  return spoken.find((tier) => tier.length > 0)?.toSorted((a, b) => (strictness(b) ?? 0) - (strictness(a) ?? 0))[0];
}

/** The permission and the rate are decided apart, so a rule that gives only a rate loosens no permission. */
export function decidePolicy(entry: Entry, policy: PolicyRules): Pick<SkillView, 'permission' | 'rate' | 'rule'> {
  const tiers = tiersFor(entry, policy);
  const granted = deciding(tiers, ({ permission }) => (permission ? PERMISSIONS.indexOf(permission) : undefined));
  const limit = deciding(tiers, ({ rate }) => (rate ? rate.window / rate.max : undefined))?.rate;
  const rate = limit ? { max: limit.max, windowMs: limit.window } : null;
  const permission: Permission = granted?.permission ?? (entry.kind === 'declared' ? 'ask' : 'automatic');
  if (permission === 'automatic' && entry.destroys !== null) return { permission: 'ask', rate, rule: null };
  return { permission, rate, rule: granted?.key ?? null };
}
