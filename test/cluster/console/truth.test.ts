// What the console says is so, also while the cluster changes or fails under it.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { HOUR, MINUTE } from '../../../src/lib/time.ts'
import { photograph, useBrowser } from '../../lab/browser.ts'
import { NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { inDays, OURS, useRig } from '../rig.ts'
import { copyJoin, startConsole } from './fleet.ts'
import { button, confirm, firstCells, goTo, link, row, shows } from './pages.ts'

const rig = useRig(NO_KUBELETS)
const open = useBrowser()
let local

beforeAll(async () => {
  local = await startConsole(rig.plane.kubeconfig)
})
afterAll(() => local?.stop())

const admin = (method: string, path: string, body?: object) => succeeded(rig.service.admin(method, path, body))

async function at(address: string, options?) {
  const page = await open(await local.newLink(), options)
  await goTo(page, address)
  return Object.assign(page, { dialog: page.getByRole('dialog') })
}

test('a count leads to the joins that it counts, and a failure after the Node registered is a failure', async () => {
  const { pass } = await rig.grant({}, 'counted')
  await succeeded(rig.service.machine(pass, 'broken').progress({ step: 'install', failure: 'No space left' }))
  const late = rig.service.machine(pass, 'late')
  await late.join()
  await succeeded(late.progress({ step: 'verify', failure: 'The kubelet keeps exiting' }))
  await copyJoin(rig, 'broken', [
    { name: 'earlier', ago: 3 * HOUR },
    { name: 'yesterday', ago: 24 * HOUR - 5 * MINUTE },
  ])
  const page = await at('overview')
  await link(page, 'Failed in 24 hours 4').waitFor()
  await link(page, 'Joined in 24 hours 0').waitFor()
  await page.getByLabel('Time span').selectOption('2 hours')
  await link(page, 'Failed in 2 hours 2').click()
  await expect.poll(async () => (await firstCells(page)).sort()).toEqual(['broken', 'late'])
})

test('a page of joins that the list no longer reaches gives way to the last one', async () => {
  const copies = Array.from({ length: 51 }, (_, n) => ({ name: `many-${n}`, ago: n * MINUTE }))
  await copyJoin(rig, 'broken', copies)
  const page = await at('joins?search=many')
  await button(page, 'Next').click()
  await shows(page, '51–51 of 51')
  await succeeded(rig.plane.api('DELETE', `${OURS}/nodejoins?labelSelector=kubejoin.internal/node+in+(many-0,many-1)`))
  await expect.poll(async () => (await firstCells(page)).length).toBe(49)
  expect(await page.locator('.pager').count()).toBe(0)
})

test('a dialog that works cannot be closed, and shows its result', async () => {
  await rig.service.machine((await rig.grant()).pass, 'doomed').join()
  const page = await at('nodes/doomed')
  await button(page, 'Evict doomed').click()
  await shows(page.dialog, 'This will evict 1 node')
  const held = Promise.withResolvers<void>()
  await page.route('**/evict', (route) => held.promise.then(() => route.continue()))
  await button(page.dialog, 'Evict').click()
  await button(page.dialog, 'Cancel').click({ force: true })
  for (const _ of [1, 2, 3]) await page.keyboard.press('Escape')
  await page.evaluate(`location.hash = '#/tokens'`)
  await shows(page.dialog, 'cannot be called back')
  held.resolve()
  await shows(page.dialog, 'Evicted 1 node')
})

test("a grant's page has its settings, real state, drift and history, and an edit keeps someone else's change", async () => {
  const spec = {
    maxNodes: 5,
    labels: { pool: 'batch' },
    taints: [{ key: 'gpu', effect: 'NoSchedule' }],
    preJoin: ['modprobe zfs'],
    proxy: { url: 'http://ada:hunter2@proxy.example.com:3128' },
  }
  await rig.service.machine((await rig.grant(spec, 'batch')).pass, 'batch-1').join()
  const page = await at('grants')
  await link(page, 'batch').click()
  const settings = page.getByRole('region', { name: 'Settings' })
  expect(await settings.innerText()).toMatch(/pool\s+batch.*modprobe zfs.*ada:xxxxx@.*NoSchedule/s)
  await shows(page, 'Machines can join')

  await button(page, 'Edit batch').click()
  await page.dialog.getByLabel('Max nodes').fill('')
  await page.dialog.getByText('Their Nodes').click()
  await page.dialog.getByLabel('Label', { exact: true }).fill('tier=gold\npool-')
  await page.dialog.getByLabel('Remove what taints').check()
  await photograph(page, 'edit')
  await button(page.dialog, 'Review').click()
  await shows(page.dialog, '- maxNodes: 5 (loosens a check)')
  await admin('PATCH', '/grants/batch', { spec: { description: 'theirs' } })
  await button(page.dialog, 'Save').click()
  await shows(page.dialog, 'changed after you read it')
  await shows(page.dialog, 'laid over theirs')
  await photograph(page, 'edit-conflict')
  expect(await confirm(page, 'Save')).toContain('+ labels.tier: gold')
  const { maxNodes, taints, labels, description, proxy } = (await admin('GET', '/grants/batch')).spec
  expect([maxNodes, taints, labels, description, proxy]).toEqual([
    undefined,
    undefined,
    { tier: 'gold' },
    'theirs',
    spec.proxy,
  ])
  await shows(page.getByRole('region', { name: 'Nodes' }), '1 node, 1 behind')

  await button(page, 'Pause batch').click()
  await page.getByLabel('Reason').fill('bad image')
  await confirm(page, 'Pause')
  await shows(page.getByRole('region', { name: 'Standing' }), /By kubernetes-super-admin, .*: bad image/)
  await photograph(page, 'grant')
  await button(page, 'Resume batch').click()
  await confirm(page, 'Resume')

  await admin('PATCH', '/grants/batch', {
    spec: { env: [{ name: 'KEY', valueFrom: { secretKeyRef: { name: 'gone', key: 'k' } } }] },
  })
  await goTo(page, 'grants')
  await shows(row(page, 'batch'), 'not ready')
  await shows(row(page, 'batch'), /Secret.*gone/)
})

test.each([
  ['a year', 'PATCH', '', { spec: { expiresAt: inDays(365) } }, 'end the grant sooner'],
  ['never', 'PATCH', '', { spec: { expiresAt: 'never' } }, 'never expires'],
  ['a revocation', 'POST', '/revoke', {}, 'revoked for good'],
])('Extend does not undo %s that someone else chose meanwhile', async (_, method, path, body, told) => {
  const { name } = await rig.grant({ expiresAt: inDays(3), approval: 'manual' })
  const page = await at(`grants/${name}`)
  await button(page, `Extend ${name}`).click()
  await shows(page.dialog, 'would change')
  await admin(method, `/grants/${name}${path}`, body)
  const { spec } = await admin('GET', `/grants/${name}`)
  await button(page.dialog, 'Extend').click()
  await shows(page.dialog, 'changed after you read it')
  await shows(page.dialog, told)
  expect((await admin('GET', `/grants/${name}`)).spec).toEqual(spec)
})

test('an open dialog copies the user-data that works now, or nothing', async () => {
  const { name, pass } = await rig.grant()
  const page = await at(`grants/${name}`, { permissions: ['clipboard-read', 'clipboard-write'] })
  await button(page, `User-data of ${name}`).click()
  await page.dialog.getByLabel('Format').first().selectOption('pass')
  const shown = () => page.dialog.getByRole('textbox', { name: 'User-data', exact: true }).inputValue()
  await expect.poll(shown).toContain(pass)
  await admin('POST', `/grants/${name}/rotate`, {})
  await button(page.dialog, 'Copy').click()
  await shows(page.dialog, 'Copied.')
  const current = await rig.passOf(name)
  expect(await page.evaluate('navigator.clipboard.readText()')).toContain(current)
  await expect.poll(shown).toContain(current)
  await admin('POST', `/grants/${name}/revoke`, {})
  await button(page.dialog, 'Copy').click()
  await shows(page.dialog, /Nothing was copied.*revoked/)
})

test('a machine that could not join is not approved, and can be denied', async () => {
  const [racked, ended] = [await rig.grant({ approval: 'manual' }), await rig.grant({ approval: 'manual' })]
  await rig.service.machine(racked.pass, 'barred').requestToken()
  await rig.service.machine(ended.pass, 'orphan').requestToken()
  const page = await at('approvals')
  for (const [name, path, told] of [
    ['barred', '/nodes/barred/evict', 'was evicted'],
    ['orphan', `/grants/${ended.name}/revoke`, 'revoked'],
  ]) {
    await button(page, `Approve ${name}`).click()
    await admin('POST', path, {})
    await button(page.dialog, 'Approve').click()
    await shows(page.dialog.getByRole('alert'), told)
    await button(page.dialog, 'Cancel').click()
    expect((await admin('GET', `/joins/${name}`)).admitted).toBeUndefined()
  }
  await rig.service.machine(racked.pass, 'stranger').requestToken()
  await button(page, 'Deny stranger').click()
  expect(await confirm(page, 'Deny')).toContain('Denied "stranger"')
})

test('nodes are shown as node list shows them, and are found by state, role and label', async () => {
  const [kept, ended] = [await rig.grant(), await rig.grant()]
  await rig.service.machine(kept.pass, 'fenced').join()
  await rig.service.machine(ended.pass, 'stray').join()
  await admin('POST', `/grants/${ended.name}/revoke`, {})
  await rig.plane.kubectl(['cordon', 'fenced'])
  const status = { conditions: [{ type: 'Ready', status: 'True' }] }
  for (const name of ['fenced', 'stray'])
    await succeeded(rig.plane.api('PATCH', `/api/v1/nodes/${name}/status`, { status }))
  await admin('POST', '/nodes/gone/evict', {})
  const labels = { 'node-role.kubernetes.io/storage': '', rack: 'r7' }
  await succeeded(rig.plane.api('POST', '/api/v1/nodes', { metadata: { name: 'by-hand', labels } }))
  const page = await at('nodes')
  await shows(row(page, 'gone'), 'evicted')
  await shows(page, '2 ready')
  await photograph(page, 'nodes')
  const found = {
    cordoned: 'fenced',
    revoked: 'stray',
    gone: 'gone',
    storage: 'by-hand',
    fenced: 'fenced',
    'rack=r7': 'by-hand',
  }
  for (const [search, name] of Object.entries(found)) {
    await page.getByRole('searchbox').fill(search)
    await expect.poll(() => firstCells(page), { message: search }).toEqual([name])
    expect(await page.locator('.badge.good').count()).toBe(0)
  }
  await button(page, 'Evict by-hand').click()
  await shows(page.dialog, 'did not join through kubejoin')
})

test('the inventory takes a file, finds a MAC address however it is spelt, and shows who asked or has gone', async () => {
  const { pass } = await rig.grant({ inventory: true }, 'rack')
  const page = await at('inventory')
  await button(page, 'Import machines').click()
  await page.dialog.getByLabel('Grant').selectOption('rack')
  const buffer = Buffer.from('Host name;MAC\nr-1;3C-EC-EF-10-22-01\nr-2;3cec.ef10.2202\n')
  await page.dialog.getByLabel('A CSV').setInputFiles({ name: 'rack.csv', mimeType: 'text/csv', buffer })
  await shows(page.dialog, '2 added, 0 changed, 0 unchanged (dry run)')
  await photograph(page, 'import')
  await rig.service.machine(pass, 'newcomer').requestToken({ serial: 'CZ99' })
  await confirm(page, 'Import')

  await button(page, 'Add newcomer').click()
  await shows(page.dialog, '1 added')
  await rig.service.machine(pass, 'r-1').join({ macs: ['3c:ec:ef:10:22:01'] })
  await rig.service.machine(pass, 'r-2').join({ macs: ['3c:ec:ef:10:22:02'] })
  await succeeded(rig.plane.api('DELETE', '/api/v1/nodes/r-2'))
  await confirm(page, 'Add')
  await shows(page, '1 of 3 joined')
  for (const [search, name] of Object.entries({ '3C-EC-EF-10-22-01': 'r-1', '3cec.ef10.2202': 'r-2' })) {
    await page.getByRole('searchbox').fill(search)
    await expect.poll(() => firstCells(page)).toEqual([name])
  }
  await shows(row(page, 'r-2'), 'missing')
})

test('health follows a freeze and a thaw, a service that hangs is noticed, and the page recovers', async () => {
  const page = await at('overview')
  const health = page.getByRole('region', { name: 'Health' })
  await shows(health, /Checked/)
  await admin('POST', '/freeze', { reason: 'a drill' })
  await health
    .getByText(/frozen/)
    .first()
    .waitFor()
  await admin('POST', '/thaw', {})
  await expect.poll(() => health.innerText()).toMatch(/^(?!.*frozen).*Checked/s)

  process.kill(local.pid, 'SIGSTOP')
  onTestFinished(() => void process.kill(local.pid, 'SIGCONT'))
  await page.getByRole('alert').getByText('may be out of date').waitFor({ timeout: 11_000 })
  await shows(health, 'Not known')
  await photograph(page, 'hanging')
  process.kill(local.pid, 'SIGCONT')
  await page.getByRole('alert').waitFor({ state: 'detached' })
})

test('while the API server is down health says so, and a reload waits for it to come back', async () => {
  const page = await at('overview')
  const health = page.getByRole('region', { name: 'Health' })
  await shows(health, /Checked/)
  await rig.plane.stopApiServer()
  await shows(health, 'Not known')
  await page.reload()
  await shows(page.getByRole('alert'), 'keeps trying')
  await rig.plane.restartApiServer()
  await shows(health, /checks passed/)
})
