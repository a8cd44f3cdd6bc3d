import type { Command } from 'commander'
import { importEntries, readInventory } from '../../../api/bulk-import.ts'
import { describeCreation } from '../../../api/wording/grants.ts'
import { validSpec } from '../../../grants/flags/spec.ts'
import { isProblem, Problem } from '../../../lib/problems.ts'
import { usesInventory } from '../../../model/grant.ts'
import { CONTROL_PLANE_TTL, usualTtl, WORKER_TTL } from '../../../model/lifetime.ts'
import { openApi } from '../../api.ts'
import { addGrantFlags, applyFlags, type GrantFlags } from '../../grant-flags.ts'
import { plain } from '../../io/layout.ts'
import { remark, show, warn } from '../../io/output.ts'
import { type ApiOptions, examples, notEmpty, withApi } from '../../options.ts'

async function run(name: string, options: ApiOptions & GrantFlags & { like?: string }): Promise<void> {
  const api = await openApi(options)
  const model = options.like ? (await api.getGrant({ name: options.like })).spec : {}
  const ttl =
    options.ttl ??
    (options.expiresAt === undefined
      ? usualTtl({ ...model, ...(options.role ? { role: options.role } : {}) })
      : undefined)
  const spec = validSpec(await applyFlags(model, { ...options, ttl }))
  const { like } = options
  // Read first, so that a caller who may not list machines is not left with a grant that refuses them all.
  const inventory = like && usesInventory(spec) ? await readInventory(api, like, spec) : undefined
  const grant = await api.createGrant({ name, spec, source: 'grant create' })
  const copy =
    inventory?.entries.length &&
    (await importEntries(api, name, inventory.entries, { tell: remark }).catch((error) => {
      if (!isProblem(error)) throw error
      const fix = `kubejoin machine import --grant ${name} --like ${like}`
      throw new Problem(
        error.code,
        `Grant "${name}" was created, but lacks its inventory. ${error.message} Then run: ${fix}`,
      )
    }))
  const copied = like && inventory ? { like, machines: inventory.entries.length } : undefined
  await show(options, grant, () => plain(describeCreation(grant, copied)))
  warn([...(grant.warnings ?? []), ...(inventory?.warnings ?? []), ...(copy ? copy.warnings : [])])
  remark(`Get its user-data with: kubejoin user-data ${name}`)
}

export function defineCreate(grant: Command): void {
  const command = grant
    .command('create')
    .description(`Create a grant, for ${WORKER_TTL} (control-plane: ${CONTROL_PLANE_TTL}) unless you say otherwise`)
    .argument('<name>', "the new grant's name")
    .option(
      '--like <grant>',
      "start from another grant's spec and inventory, with a new expiry and a new pass",
      notEmpty,
    )
  withApi(addGrantFlags(command)).action(run)
  examples(
    command,
    'kubejoin grant create workers --ttl 90d --max-nodes 10 --label pool=general',
    'kubejoin grant create gpu-1 --single-use --node-name gpu-1 --taint gpu=yes:NoSchedule',
    'kubejoin grant create workers-2 --like workers',
  )
}
