// Preloaded into a daemon. While the file `doomed` exists, it is killed in the instant after it starts a target.
import childProcess from 'node:child_process';
import { existsSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const { spawn } = childProcess;

function dieIfTarget(command) {
  if (command.includes('.starts') && existsSync('doomed')) process.kill(process.pid, 'SIGKILL');
}

childProcess.spawn = (file, args, options) => {
  const child = spawn(file, args, options);
  dieIfTarget(args.join(' '));
  // A restart may instead be a script that is written to the shell that stands by.
  if (args.includes('remedyd-standby')) {
    const write = child.stdin.write.bind(child.stdin);
    child.stdin.write = (script) => {
      const flushed = write(script);
      dieIfTarget(script);
      return flushed;
    };
  }
  return child;
};
syncBuiltinESMExports();
