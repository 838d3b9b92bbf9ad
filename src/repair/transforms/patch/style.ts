import { endOf, isTypeScript, startOf, within, type SourceFile } from './syntax.js';

export interface Style {
  readonly indent: string;
  readonly eol: string;
  readonly quote: string;
  readonly semicolon: string;
  readonly typed: boolean;
}

/** How most of a file is written. */
export function styleOf({ path, text, program }: SourceFile): Style {
  const nodes = within(program);
  const mostly = (flags: readonly boolean[]): boolean => flags.filter(Boolean).length * 2 > flags.length;
  const strings = nodes.filter((node) => node.type === 'StringLiteral');
  const statements = nodes.filter((node) =>
    /^(ExpressionStatement|ReturnStatement|ImportDeclaration|VariableDeclaration)$/.test(node.type),
  );
  const indents = [...text.matchAll(/^(\t|[ ]{2,})(?=\t*[^\s*])/gm)].map((match) => match[1] ?? '');
  const narrowest = indents.filter((each) => each !== '\t').sort((a, b) => a.length - b.length)[0];
  return {
    indent: mostly(indents.map((each) => each === '\t')) ? '\t' : (narrowest ?? '  '),
    eol: mostly([...text.matchAll(/\r?\n/g)].map(([end]) => end.length === 2)) ? '\r\n' : '\n',
    quote: mostly(strings.map((node) => text[startOf(node)] === '"')) ? '"' : "'",
    semicolon: mostly(statements.map((node) => text[endOf(node) - 1] !== ';')) ? '' : ';',
    typed: isTypeScript(path),
  };
}
