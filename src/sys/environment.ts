/** What a target says about the environment of its commands. */
export interface DeclaredEnvironment {
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** False passes on only PATH and HOME. */
  readonly inheritEnv?: boolean;
}

/** Like the environment itself, this belongs to the whole process. */
const withheld = new Set<string>();

/** Keeps these variables from every command started from now on. One that a reload stops using stays withheld. */
export function withholdVariables(names: Iterable<string>): void {
  for (const name of names) withheld.add(name);
}

/** It only grows, so an environment that was built at the same count is still right. */
export function withheldCount(): number {
  return withheld.size;
}

/** The environment for any command of the user's: ours without our credentials, and then what is declared. */
export function childEnvironment({ env, inheritEnv = true }: DeclaredEnvironment = {}): NodeJS.ProcessEnv {
  const ours = inheritEnv ? process.env : { PATH: process.env.PATH, HOME: process.env.HOME };
  return { ...Object.fromEntries(Object.entries(ours).filter(([name]) => !withheld.has(name))), ...env };
}
