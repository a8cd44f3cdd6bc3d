import { type Command, Option } from 'commander'
import { FormatOptions, MAX_PART_LENGTH } from '../../userdata/formats/options.ts'
import { DEFAULT_FORMAT, FORMAT_NAMES } from '../../userdata/formats/table.ts'
import { openApi } from '../api.ts'
import { readText } from '../io/files.ts'
import { worksUntil } from '../io/layout.ts'
import { isForPeople, keepOutputPrivate, printExactly, remark, show, warn } from '../io/output.ts'
import { type ApiOptions, collect, examples, withApi } from '../options.ts'

/** Adds the flags of `user-data` that only some formats take. */
function addFormatFlags(command: Command): void {
  command
    .optionsGroup('For some formats:')
    .option(
      '--with <file>',
      'mime and formats that hold it: your own cloud-config or script, which runs first (repeatable)',
      collect,
    )
    .option('--image-trusts-ca', "include, nocloud: the image trusts the service's private CA")
    .option('--machine <uuid>', "nocloud: the machine's system UUID (default: cloud-init fills it in)")
    .option('--network <name>', 'lima: user-v2 (default) or shared')
    .option('--secret-name <name>', "capi, secret: the Secret's name (default: GRANT-bootstrap)")
    .option('--secret-namespace <name>', "capi, secret: the Secret's namespace")
    .option('--capi-cluster <name>', "capi: the Cluster's name, for the Secret's label")
    .option('--bootstrap-format <name>', 'capi: cloud-config (default) or ignition')
    .optionsGroup('Options:')
}

/** What those flags add to the request for user-data. */
async function formatFromFlags(options: Record<string, unknown>): Promise<FormatOptions> {
  const paths = options.with as string[] | undefined
  return {
    ...Object.fromEntries(Object.keys(FormatOptions.shape).map((name) => [name, options[name]])),
    // A character takes up to four bytes.
    with: paths && (await Promise.all(paths.map((path) => readText(path, 4 * MAX_PART_LENGTH)))),
  }
}

async function run(grant: string, options: ApiOptions & { format: string }): Promise<void> {
  const body = { format: options.format, ...(await formatFromFlags({ ...options })) }
  const api = await openApi(options)
  const view = await api.renderUserData({ name: grant, ...body })
  const { format, contentType, passId, expiresAt, userData } = view
  keepOutputPrivate()
  if (isForPeople(options)) printExactly(userData)
  // Terraform's `external` data source takes only a flat map of strings.
  else await show(options, { grant, format, contentType, passId, expiresAt, userData }, () => userData)
  remark(`This holds a secret, pass ${passId}. It ${worksUntil(expiresAt)}.`)
  warn(view.warnings)
}

export function define(command: Command): void {
  command
    .argument('<grant>', "the grant's name")
    .addOption(new Option('--format <name>', 'what will read it').choices(FORMAT_NAMES).default(DEFAULT_FORMAT))
  addFormatFlags(command)
  withApi(command).action(run)
  examples(
    command,
    'kubejoin user-data workers > user-data.txt',
    'kubejoin user-data workers --format sh | ssh root@192.0.2.21 sh',
    "kubejoin user-data workers -o json    # for Terraform's external data source",
  )
}
