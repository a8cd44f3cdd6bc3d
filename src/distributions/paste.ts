import { quote } from 'shlex'

/** A command that saves a secret where only root can read it. `echo` is built in, so no process has it as an argument. */
export const saveCommand = (path: string, text: string) =>
  `(umask 077 && mkdir -p ${path.replace(/\/[^/]*$/, '')} && echo ${quote(text)} >${path})`
