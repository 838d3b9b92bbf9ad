export interface RefusalView {
  readonly reason: string;
  readonly message: string;
}

/** How far the delivery of a patch has come. */
export interface DeliveryProgress {
  /** A try is under way, or will be made unasked. */
  readonly pending: boolean;
  readonly tries: number;
  /** Why the last try failed. */
  readonly refusal: RefusalView | null;
}

/** A change, laid out for a reviewer. */
export interface DiffView {
  readonly files: readonly DiffFileView[];
  readonly added: number;
  readonly removed: number;
}

export interface DiffFileView {
  /** Null for a new file. */
  readonly oldPath: string | null;
  /** Null for a deleted file. */
  readonly newPath: string | null;
  /** A binary file has no hunks. */
  readonly binary: boolean;
  readonly hunks: readonly DiffHunkView[];
}

export interface DiffHunkView {
  /** As in `@@ -10,6 +10,9 @@`. */
  readonly header: string;
  readonly lines: readonly DiffLineView[];
}

export interface DiffLineView {
  readonly kind: 'context' | 'added' | 'removed';
  readonly oldLine: number | null;
  readonly newLine: number | null;
  /** Without its sign and line end. A character that would hide or reorder text is spelt out, as in `<U+202E>`. */
  readonly text: string;
}
