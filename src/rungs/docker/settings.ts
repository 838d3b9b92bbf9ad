import type { TlsFiles } from '../../contracts/settings.js';
import type { Action } from '../../contracts/words.js';

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly docker: DockerSettings;
  }
  interface Target {
    readonly docker: ContainerSettings | null;
  }
}

export interface DockerSettings {
  readonly enabled: boolean;
  readonly endpoint:
    | { readonly kind: 'socket'; readonly path: string }
    | { readonly kind: 'tcp'; readonly host: string; readonly port: number; readonly tls: TlsFiles | null };
  readonly allow: readonly Action[];
}

export type ContainerSelector =
  | { readonly kind: 'name'; readonly name: string }
  | { readonly kind: 'compose'; readonly project: string; readonly service: string }
  /** `key` or `key=value`. */
  | { readonly kind: 'label'; readonly label: string };

export interface ContainerSettings {
  readonly selector: ContainerSelector;
  /** What a redeploy recreates the container from. With none, this rung cannot redeploy. */
  readonly declaration:
    | { readonly kind: 'inline'; readonly container: ContainerDeclaration }
    /** With no files, those that the container's Compose labels name. */
    | { readonly kind: 'compose'; readonly files: readonly string[]; readonly service: string }
    | null;
  /** How long the engine may take to answer one call, beyond the container's own stop time-out. */
  readonly timeoutMs: number;
}

export interface ContainerDeclaration {
  readonly image: string;
  readonly command?: readonly string[];
  readonly entrypoint?: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly labels: Readonly<Record<string, string>>;
  readonly user?: string;
  readonly workdir?: string;
  readonly cpus?: number;
  readonly memoryBytes?: number;
  readonly privileged: boolean;
  readonly capAdd: readonly string[];
  /** As for `docker run --device`. */
  readonly devices: readonly string[];
}
