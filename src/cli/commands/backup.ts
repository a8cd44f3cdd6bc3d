import { randomBytes } from 'node:crypto'
import { open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises'
import { isatty } from 'node:tty'
import { promisify } from 'node:util'
import type { Command } from 'commander'
import manifest from '../../../package.json' with { type: 'json' }
import { type Backup, formatBackup, MAX_BACKUP_BYTES, parseBackup } from '../../backup/format.ts'
import { recordBackup, secretNamesOf, takeBackup, whyIrreplaceable } from '../../backup/take.ts'
import { ignoreProblem, isProblem, Problem } from '../../lib/problems.ts'
import { someOf } from '../../lib/text.ts'
import { contextIn, openCluster } from '../api.ts'
import { UsageError } from '../io/exit.ts'
import { causeOfFileError, nameOfFile, readBytes } from '../io/files.ts'
import { count } from '../io/layout.ts'
import { isForPeople, keepOutputPrivate, remark, show, warn } from '../io/output.ts'
import { progressLines } from '../io/progress.ts'
import {
  examples,
  type KubeconfigOptions,
  notEmpty,
  type OutputOptions,
  withKubeconfig,
  withOutput,
} from '../options.ts'

export const readBackup = async (path: string) =>
  parseBackup(await readBytes(path, MAX_BACKUP_BYTES), nameOfFile(path), manifest.version)

const notToTerminal = () =>
  new UsageError('A backup holds the signing keys, so it is never shown on a terminal. Name a file, or pipe it.')

/** The earlier file stays whole until the new one is on the disk. */
async function replaceFile(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomBytes(4).toString('hex')}.tmp`
  try {
    await writeFile(draft, text, { mode: 0o600, flag: 'wx', flush: true })
    await rename(draft, path)
  } finally {
    await rm(draft, { force: true })
  }
}

/** For a pipe or a device, such as the /dev/fd/63 of a shell's `>(age ...)`. */
async function writeThrough(path: string, text: string): Promise<void> {
  const file = await open(path, 'w')
  try {
    if (isatty(file.fd)) throw notToTerminal()
    await file.writeFile(text)
  } finally {
    await file.close()
  }
}

async function save(path: string, backup: Backup): Promise<void> {
  const text = formatBackup(backup)
  if (path === '-') {
    keepOutputPrivate()
    return promisify<string, void>(process.stdout.write.bind(process.stdout))(text)
  }
  const found = await stat(path).catch(() => undefined)
  if (found && !found.isFile()) return writeThrough(path, text)
  const earlier = found && (await readBackup(path).catch(ignoreProblem))
  const loss = earlier && whyIrreplaceable(earlier, backup)
  if (loss)
    throw new Problem(
      'conflict',
      `${path} is a backup with ${loss}, so it was not written over. Name another file, or first run: kubejoin restore --file ${path}`,
    )
  await replaceFile(found ? await realpath(path) : path, text)
}

type Options = KubeconfigOptions & OutputOptions & { file: string; withSecrets?: boolean }

async function run(options: Options): Promise<void> {
  const { file, withSecrets } = options
  if (file === '-' && process.stdout.isTTY) throw notToTerminal()
  if (file === '-' && !isForPeople(options))
    throw new UsageError('With --file -, the backup is the only output. Leave out --output.')
  const ctx = await contextIn(await openCluster(options))
  const backup = await takeBackup(ctx, { release: manifest.version, withSecrets }, progressLines())
  await save(file, backup).catch((error) => {
    if (isProblem(error) || error instanceof UsageError) throw error
    throw new Problem('invalid_request', `Cannot write ${file} (${causeOfFileError(error)}). No backup was made.`)
  })
  await recordBackup(ctx, backup)

  const { grants, machines, joins, grantSecrets } = backup
  const saved = { grants: grants.length, machines: machines.length, joins: joins.length, secrets: grantSecrets.length }
  const summary = `Saved the keys and settings of context "${ctx.cluster.name}", with ${count(saved.grants, 'grant')}, ${count(saved.machines, 'listed machine')}, ${count(saved.joins, 'join')} and ${count(saved.secrets, 'Secret')} of grants.\nWhoever reads the backup can join machines and pose as the service. Keep it encrypted, outside the cluster.`
  if (file === '-') remark(summary)
  else await show(options, { file, at: backup.made.at, ...saved }, () => summary)
  const lacking = secretNamesOf(grants).filter((name) => !grantSecrets.some(({ metadata }) => metadata.name === name))
  if (lacking.length > 0)
    warn([
      `Grants refer to Secrets that the backup lacks: ${someOf(lacking)}. ${withSecrets ? 'The cluster does not have them.' : 'Add --with-secrets, unless you keep them elsewhere.'}`,
    ])
}

export function define(command: Command): void {
  command
    .requiredOption('--file <file>', 'where to write it, readable only by you; - for a pipe', notEmpty)
    .option('--with-secrets', 'add the Secrets that grants refer to')
  withKubeconfig(withOutput(command)).action(run)
  examples(
    command,
    'kubejoin backup --file kubejoin-backup.json',
    'kubejoin backup --with-secrets --file - | age --recipient "$RECIPIENT" > kubejoin-backup.age',
  )
}
