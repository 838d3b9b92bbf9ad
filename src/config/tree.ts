import { isAlias, isMap, isScalar, isSeq, visit, type Alias, type Node, type YAMLMap } from 'yaml';
import { fatal, type KeyPath, type Position, type Problem } from './problems.js';
import type { Syntax } from './syntax.js';

const DEPTH_MAX = 32;
const NODES_MAX = 200_000;
const TEXT_MAX_CHARS = 16 * 1024 * 1024;

export interface Entry {
  readonly offset: number;
  readonly node: unknown;
}

/** Gives a scalar its value, from its text and from what YAML takes that for. */
type ReadScalar = (written: string, path: KeyPath, typed: unknown) => unknown;

/** A parsed file as plain data, with aliases and merges expanded within bounds. */
export class YamlTree {
  readonly problems: Problem[] = [];
  readonly #anchored = new Map<Alias, Node | undefined>();
  readonly #offsets = new Map<string, number>();
  readonly #faulted = new Set<number>();
  #nodes = 0;
  #chars = 0;

  constructor(
    private readonly file: string,
    private readonly syntax: Syntax,
  ) {
    // Alias.resolve searches the whole document each time, which is quadratic.
    const anchors = new Map<string, Node>();
    visit(syntax.document, {
      Node: (_, node) => {
        if (isAlias(node)) this.#anchored.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  /** The top-level keys. */
  top(): Map<string, Entry> {
    const root = this.syntax.document.contents;
    if (root === null || (isScalar(root) && root.value === null)) {
      throw fatal(this.file, 'is empty; it needs at least "targets:"');
    }
    if (!isMap(root)) {
      throw fatal(this.file, 'expected keys such as "targets:" at the top', this.syntax.positionAt(root.range[0]));
    }
    this.#offsets.set('[]', root.range[0]);
    return this.#entries(root, [], 0);
  }

  valueOf(entry: Entry, path: KeyPath, read: ReadScalar): unknown {
    this.#spend(entry.offset, path.length);
    this.#offsets.set(JSON.stringify(path), entry.offset);
    const node = this.#resolve(entry.node);
    if (isMap(node)) {
      const entries = [...this.#entries(node, path, 0)];
      return Object.fromEntries(entries.map(([key, inner]) => [key, this.valueOf(inner, [...path, key], read)]));
    }
    if (isSeq(node)) {
      return node.items.map((item, at) => this.valueOf({ offset: offsetOf(item), node: item }, [...path, at], read));
    }
    return isScalar(node) && node.value !== null ? read(this.#textOf(node), path, node.value) : null;
  }

  /** Where a key is, or else the nearest key above it. */
  positionOf(path: KeyPath): Position {
    const offset = this.#offsets.get(JSON.stringify(path));
    if (offset === undefined && path.length > 0) return this.positionOf(path.slice(0, -1));
    return this.syntax.positionAt(offset ?? 0);
  }

  #entries(map: YAMLMap, path: KeyPath, mergeDepth: number): Map<string, Entry> {
    const own = new Map<string, Entry>();
    const merged = new Map<string, Entry>();
    for (const pair of map.items) {
      const offset = offsetOf(pair.key);
      this.#spend(offset, mergeDepth);
      const keyNode = this.#resolve(pair.key);
      const key = isScalar(keyNode) ? this.#textOf(keyNode) : undefined;
      const first = key === undefined ? undefined : own.get(key);
      if (key === undefined || key === '__proto__') {
        this.#fault(path, offset, 'this cannot be a key; if it is part of a value, put the value in quotes');
      } else if (key === '<<') {
        for (const source of this.#mergeSources(pair.value, offset)) {
          this.#spend(offset, mergeDepth);
          for (const [name, entry] of this.#entries(source, path, mergeDepth + 1)) {
            if (!merged.has(name)) merged.set(name, entry);
          }
        }
      } else if (first) {
        const { line } = this.syntax.positionAt(first.offset);
        this.#fault([...path, key], offset, `duplicate key; it is already set on line ${line}`);
      } else {
        own.set(key, { offset, node: pair.value });
      }
    }
    return new Map([...merged, ...own]);
  }

  #mergeSources(value: unknown, offset: number): YAMLMap[] {
    const node = this.#resolve(value);
    const sources = isSeq(node) ? node.items.map((item) => this.#resolve(item)) : [node];
    if (sources.every((source) => isMap(source))) return sources;
    throw fatal(this.file, '<< takes a map, or a list of maps', this.syntax.positionAt(offset));
  }

  #resolve(node: unknown): unknown {
    if (!isAlias(node)) return node;
    const anchored = this.#anchored.get(node);
    if (anchored) return anchored;
    const why = 'this alias has no anchor above it; if a value starts with "*", put it in quotes';
    throw fatal(this.file, why, this.syntax.positionAt(offsetOf(node)));
  }

  #textOf(scalar: Node & { source?: string }): string {
    const text = scalar.source ?? '';
    this.#chars += text.length;
    return text;
  }

  #spend(offset: number, depth: number): void {
    this.#nodes += 1;
    if (depth <= DEPTH_MAX && this.#nodes <= NODES_MAX && this.#chars <= TEXT_MAX_CHARS) return;
    const why =
      depth > DEPTH_MAX ? 'nested too deeply, or an alias refers to itself' : 'too large once its aliases are expanded';
    throw fatal(this.file, why, this.syntax.positionAt(offset));
  }

  /** Once for each place, however many aliases lead there. */
  #fault(path: KeyPath, offset: number, message: string): void {
    if (!this.#faulted.has(offset)) this.problems.push({ path, message, position: this.syntax.positionAt(offset) });
    this.#faulted.add(offset);
  }
}

function offsetOf(node: unknown): number {
  return (node as Node | null)?.range?.[0] ?? 0;
}
