// Restores and saves 200 grants, 50,000 inventory entries and 5,000 nodes, and a tenth of that. It prints what each took.
// BACKUP_GRANTS=2,4 restores fewer grants, each with 250 entries and 25 nodes. The larger preview is always of the full size.
import { randomUUID } from 'node:crypto'
import { statSync, writeFileSync } from 'node:fs'
import pLimit from 'p-limit'
import { expect, test } from 'vitest'
import { formatBackup } from '../../../src/backup/format.ts'
import { readBackup } from '../../../src/cli/commands/backup.ts'
import { siteOf } from '../../cluster/backup/site.ts'
import { CLAIMS, startRig } from '../../cluster/rig.ts'
import { attempt, CLI, NO_KUBELETS } from '../../lab/index.ts'

const [FEW, MANY] = (process.env.BACKUP_GRANTS ?? '20,200').split(',').map(Number)
const USAGE = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))'

const times = <T>(length: number, make: (n: number) => T) => Array.from({ length }, (_, n) => make(n))
const copyOf = (model, name: string) => ({ ...model, metadata: { ...model.metadata, name, uid: randomUUID() } })

/** Multiplies the one grant, entry and join of a real backup. */
function enlarged({ grants: [grant], machines: [entry], joins: [join], ...rest }: any, count: number) {
  const grants = times(count, (n) => (n === 0 ? grant : copyOf(grant, `pool-${n}`)))
  const placeOf = (n: number) => ({ grant: grants[n % count].metadata.name, nodeName: `rack-${n}` })
  const machines = times(count * 250, (n) => ({
    ...copyOf(entry, `rack-${n}`),
    spec: { ...entry.spec, ...placeOf(n), serial: `SN-${n}` },
  }))
  const joins = times(count * 25, (n) => ({
    ...copyOf(join, `${n}`.padStart(32, '0')),
    spec: { ...join.spec, ...placeOf(n), grantUid: grants[n % count].metadata.uid },
    status: structuredClone(join.status),
  }))
  for (const [n, { status }] of joins.entries()) status.certificates[0].sha256 = `${n}`.padStart(64, '0')
  return { ...rest, grants, machines, joins }
}

async function measure(rig, count: number) {
  const site = siteOf(rig)
  const pass = await site.grant('pool-0', '--max-nodes 26')
  await site.cli.ok('machine add model --grant pool-0 --serial MODEL --label slot=1')
  await site.join(pass, 'model')
  const file = await site.backUp()
  const model = await readBackup(file)
  await rig.reset()
  await site.loseEverything()

  async function timed(...args: string[]) {
    const started = Date.now()
    const command = ['--import', USAGE, CLI, ...args, '--file', file, '--kubeconfig', rig.plane.kubeconfig]
    const { status, stderr } = await attempt(process.execPath, command, { timeout: 3_000_000 })
    expect(status, stderr).toBe(0)
    if (!args.includes('--dry-run')) expect(stderr).toMatch(/inventory entries: \d+/)
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr.trim().split('\n').at(-1))
    const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6
    const cost = { seconds: (Date.now() - started) / 1000, cpuSeconds, peakMiB: Math.round(maxRSS / 1024) }
    console.log(args.join(' '), `of ${Math.round(statSync(file).size / 1024)} KiB`, JSON.stringify(cost))
    return cost
  }

  writeFileSync(file, formatBackup(enlarged(model, count * (200 / MANY))))
  const preview = await timed('restore', '--dry-run')

  const saved = enlarged(model, count)
  await pLimit(16).map<any, void>(saved.joins, async ({ spec, status }) => {
    status.nodeUid = (await site.api('POST', '/api/v1/nodes', { metadata: { name: spec.nodeName } })).metadata.uid
  })
  writeFileSync(file, formatBackup(saved))
  const restore = await timed('restore', '--yes')
  const backup = await timed('backup')

  const { grants, machines, joins } = await readBackup(file)
  expect([grants.length, machines.length, joins.length]).toEqual([count, count * 250, count * 25])
  expect(await rig.list(CLAIMS, 'kubejoin.internal/claim=place')).toHaveLength(count * 25)
  await site.cli.ok('thaw')
  await site.restart()
  expect([await site.ask(pass), await site.ask(pass)]).toEqual(['token', 'grant_full'])
  return { preview, restore, backup }
}

async function inNewCluster(count: number) {
  const rig = await startRig(NO_KUBELETS)
  return measure(rig, count).finally(rig.stop)
}

test('processor time and memory grow no faster than the number of objects', async () => {
  const [small, large] = [await inNewCluster(FEW), await inNewCluster(MANY)]
  for (const command of Object.keys(small))
    for (const cost of ['cpuSeconds', 'peakMiB'])
      expect(large[command][cost]).toBeLessThan(1.2 * (MANY / FEW) * small[command][cost])
}, 3_600_000)
