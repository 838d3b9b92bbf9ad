/**
 * A step that appends "<target> <step>" to `ran`, then waits for as long as the file `<target>.<step>.hold` exists,
 * and appends the same to `ended`. As `remediate`, it cures the target.
 */
export const STEP = `echo "$REMEDYD_TARGET $REMEDYD_STEP" >> ran
while [ -e "$REMEDYD_TARGET.$REMEDYD_STEP.hold" ]; do sleep 0.05; done
[ "$REMEDYD_STEP" != remediate ] || rm -f "$REMEDYD_TARGET.sick"
echo "$REMEDYD_TARGET $REMEDYD_STEP" >> ended
echo "{\\"from\\": \\"$REMEDYD_STEP\\"}"`;

export const PLAN = { scan: STEP, remediate: STEP, verify: STEP };

/** A target whose crash is routed to a skill. Its probe is only a witness, which fails while `<name>.sick` exists. */
export const routed = (name, skill, more) => ({
  [name]: {
    probe: { exec: `test ! -e ${name}.sick`, every: '1h', timeout: '30s', startup: '1ms', failures: 100 },
    routes: { crash: [skill, 'page'] },
    ...more,
  },
});

/** The steps of one target in `ran` or `ended`. */
export const stepsIn = (site, file, target) =>
  site
    .read(file)
    .split('\n')
    .flatMap((line) => (line.startsWith(`${target} `) ? line.slice(target.length + 1) : []));

export function crash(site, target) {
  site.write(`${target}.sick`);
  return site.diagnose({ target, class: 'crash' });
}

export const run = (site, skill, target, input) => site.api('POST', `/skills/${skill}/run`, { target, input });

/** Runs a skill as a person, and gives the incident once its plan has ended. */
export async function runToEnd(site, skill, target, input) {
  const { body } = await run(site, skill, target, input);
  return site.incident(({ id, state }) => id === body.id && ['resolved', 'watching', 'escalated'].includes(state));
}

export const outcomes = ({ attempts }) => attempts.at(-1).steps.map(({ name, outcome }) => `${name} ${outcome}`);
