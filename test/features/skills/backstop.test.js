import t from 'tap';
import { destructionIn } from '../../../dist/features/skills/policy/backstop.js';

const shell = (line) => ['/bin/sh', '-c', line];

const DESTROYS = [
  ['rm', '-rf', '/srv/data'],
  ['/usr/bin/rm', '/srv/data', '-f', '-R'],
  ['sudo', '-u', 'app', 'rm', '--recursive', '--force', 'data'],
  ['bash', '-lc', 'cd /srv && rm -fr data'],
  ['ssh', 'db', 'rm -rf /var/lib/db'],
  ['docker', 'exec', 'db', 'psql', '-c', 'DROP SCHEMA public CASCADE'],
  ['git', '-C', 'site', 'push', 'origin', '+main'],
  ...[
    'rm -r -f data',
    'true;rm\t-Rfv data',
    '\\rm "-rf" data',
    "r''m -rf data",
    'rm \\\n -rf data',
    'echo $(rm -rf data)',
    'rm $(ls | head -1) -rf',
    'if true; then (rm --rec data); fi',
    'find /srv -name "*.db" -delete',
    'find /srv -exec /bin/rm {} +',
    'ls | xargs -n1 rm',
    'echo "drop   database shop" | mysql',
    'psql <<END\ndrop\ntable orders;\nEND',
    'mysql -e"drop table orders"',
    'psql -c "TRUNCATE orders"',
    'sqlite3 shop.db "delete from orders"',
    'dropdb shop',
    'redis-cli FLUSHALL',
    'mongosh --eval "db.dropDatabase()"',
    'git push -f',
    'git push origin main --force-with-lease',
    'git push -uf origin main',
    'git push origin :main',
    'git reset --hard origin/main',
    'git clean -fdx',
    'mkfs.ext4 /dev/sdb1',
    'dd if=/dev/zero of=/dev/sda',
    'rsync -a --delete empty/ data/',
    'docker compose down -v',
    'docker volume prune -f',
    'kubectl -n shop delete pvc data',
    'aws s3 rm s3://bucket --recursive',
    'terraform destroy -auto-approve',
  ].map(shell),
];

const HARMLESS = [
  ['./vacuum.sh', '--force', '-r'],
  ['docker', 'run', '--rm', '-r', 'tool'],
  ...[
    'rm -f app.lock',
    'rm app.pid; ls -R',
    'docker rm -f cache',
    'git push origin main --follow-tags',
    'git fetch -f && git push',
    'psql -c "VACUUM ANALYZE"',
    'psql -c "delete from sessions where expired"',
    'truncate -s 0 app.log',
    'find . -name "*.log" -print',
    'dd if=/dev/sda of=/dev/null count=1',
    'kubectl delete pod api-1',
    './backdrop table',
  ].map(shell),
];

for (const argv of DESTROYS) t.type(destructionIn(argv), 'string', `destroys: ${JSON.stringify(argv)}`);
for (const argv of HARMLESS) t.equal(destructionIn(argv), null, `does not: ${JSON.stringify(argv)}`);
