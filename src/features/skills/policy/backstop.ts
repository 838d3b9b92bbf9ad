/** A program, and what its arguments must show for it to destroy. Each argument there is between spaces. */
type Sign = readonly [program: RegExp, args: RegExp, what: string];

const ANY = /^/;

const SIGNS: readonly Sign[] = [
  [/^g?rm$/, / (-[a-zA-Z]*[rR][a-zA-Z]*|--r[a-z]*) /, 'removes files recursively'],
  [/^(rimraf|shred|wipefs|blkdiscard|mkfs(\..+)?|mke2fs|[lpv][vg]remove)$/, ANY, 'wipes files or a device'],
  [/^find$/, / (-delete|-(exec|execdir) (\S*\/)?(rm|unlink)) /, 'deletes whatever it finds'],
  [/^xargs$/, / (\S*\/)?(rm|unlink) /, 'deletes whatever it is given'],
  [/^rsync$/, / --del(ete\S*)? /, 'deletes what the source lacks'],
  [/^dd$/, / of=\/dev\/(?!null |stdout |stderr )/, 'overwrites a device'],
  [/^(zfs|zpool|terraform|tofu|pulumi)$/, / -?destroy /, 'destroys a volume or infrastructure'],
  [/^git$/, / push( .*)? (-[a-zA-Z]*[fd][a-zA-Z]*|--force\S*|--mirror|--delete|[+:]\S+) /, 'forces a push'],
  [/^git$/, / (reset( .*)? --hard|clean( .*)? (-[a-zA-Z]*f[a-zA-Z]*|--force)) /, 'discards uncommitted work'],
  [/^(dropdb|dropuser)$/, ANY, 'drops a database or its user'],
  [/^(mysqladmin|mariadb-admin)$/, / drop /, 'drops a database'],
  [/^(psql|mysql|mariadb|sqlite3|cqlsh|clickhouse(-client)?)$/, / (-[ce])?truncate /i, 'empties a table'],
  [/^(docker|podman)(-compose)?$/, / (volume (rm|remove|prune)|(prune|down)( .*)? (-v|--volumes)) /, 'removes volumes'],
  [
    /^(kubectl|oc)$/,
    / delete( .*)? (ns|namespaces?|pvc?|persistentvolume\w*|--all)[ /,]/,
    'deletes a namespace, volumes or everything',
  ],
  [/^(aws|gsutil|gcloud)$/, / rb /, 'removes a bucket'],
];

/** These mean the same whichever program they are handed to, and may reach it through a pipe. */
const STATEMENTS: readonly (readonly [RegExp, string])[] = [
  [
    /(\b|-[ce])drop\s+(schema|database|table|keyspace|tablespace|owned)\b|\bdropDatabase\b|\bdb:(drop|reset)\b/i,
    'drops a schema, database or table',
  ],
  [/\btruncate\s+table\b|\bdelete\s+from\s+[\w.]+\s*(;|$)/i, 'empties a table'],
  [/\bflush(all|db)\b/i, 'empties a key store'],
  [/\brmtree\b|>\s*\/dev\/(sd|vd|xvd|nvme|mapper\/)/, 'wipes files or a device'],
];

/**
 * What a command plainly destroys, in words. Quoting is dropped and not parsed, so that a line inside `sh -c`, `ssh` or
 * `docker exec` is read like any other. A command that only mentions such a line is therefore caught too.
 */
export function destructionIn(argv: readonly string[]): string | null {
  const text = argv
    .join(' ')
    .replaceAll('\\\n', ' ')
    .replace(/['"\\]/g, '');
  const statement = STATEMENTS.find(([pattern]) => pattern.test(text));
  if (statement) return statement[1];

  // A substitution is a command of its own, and also just one argument of the command around it.
  const flattened = text.replace(/\$\([^()]*\)|`[^`]*`/g, '_');
  for (const simple of `${text}\n${flattened}`.split(/[;&|\n]/)) {
    const words = simple.split(/[\s()`]+/);
    for (const [at, word] of words.entries()) {
      const name = word.slice(word.lastIndexOf('/') + 1);
      const sign = SIGNS.find(
        ([program, args]) => program.test(name) && args.test(` ${words.slice(at + 1).join(' ')} `),
      );
      if (sign) return sign[2];
    }
  }
  return null;
}
