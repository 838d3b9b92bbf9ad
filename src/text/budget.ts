const PLURALS: Readonly<Partial<Record<string, string>>> = {
  exit: 'restarts',
  restart: 'restarts',
  shed: 'sheds',
  redeploy: 'redeploys',
};

/** As in "2 of 3 restarts used". Restarts after an exit have a budget of their own, named `exit`. */
export function describeBudget(name: string, { left, max }: { readonly left: number; readonly max: number }): string {
  const what = (Object.hasOwn(PLURALS, name) ? PLURALS[name] : undefined) ?? `${name} runs`;
  return `${max - left} of ${max} ${what} used${name === 'exit' ? ' after exits' : ''}`;
}
