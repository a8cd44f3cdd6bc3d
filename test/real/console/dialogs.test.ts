// Every dialog, through a service that fails, hangs and is slow, and through a change that someone else makes meanwhile.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { startConsole } from '../../cluster/console/fleet.ts'
import { button, goTo, shows } from '../../cluster/console/pages.ts'
import { inDays, unique, useRig } from '../../cluster/rig.ts'
import { photograph, usabilityFaults, useBrowser } from '../../lab/browser.ts'
import { NO_KUBELETS, succeeded } from '../../lab/index.ts'

const rig = useRig(NO_KUBELETS)
const open = useBrowser()
let local

beforeAll(async () => {
  local = await startConsole(rig.plane.kubeconfig)
})
afterAll(() => local?.stop())

const admin = (method: string, path: string, body?: object) => succeeded(rig.service.admin(method, path, body))
const post = (path: string, body = {}) => admin('POST', path, body)
const exists = async (path: string) => (await rig.service.admin('GET', path)).status === 200

interface Scene {
  address: string
  opener: string
  /** Fills in the dialog. */
  fill?(dialog): Promise<unknown>
  /** The button that does it, and what the result says. */
  verb: string
  result: string | RegExp
  /** It comes with no dry run. */
  direct?: boolean
  /** Someone else's change, and what the dialog then says. */
  meanwhile(): Promise<unknown>
  told: string | RegExp
  /** Whether the action has happened, where the cluster shows that. */
  isDone?(): Promise<unknown>
}

async function onGrant(opener: string, spec = {}) {
  const { name, pass } = await rig.grant(spec)
  const path = `/grants/${name}`
  return {
    name,
    pass,
    path,
    read: () => admin('GET', path),
    at: { address: path.slice(1), opener: `${opener} ${name}` },
  }
}

async function onNode(verb: string) {
  const { pass } = await rig.grant()
  const name = unique('n')
  await rig.service.machine(pass, name).join()
  return {
    name,
    scene: {
      address: `nodes/${name}`,
      opener: `${verb} ${name}`,
      verb,
      async meanwhile() {
        await post(`/nodes/${name}/replace`)
        await rig.service.machine(pass, name).join()
      },
      told: 'Another machine has the name',
      isDone: async () => (await admin('GET', `/nodes?node=${name}`)).items.length === 0,
    },
  }
}

async function onWaiting(verb: string, other: string) {
  const name = unique('m')
  await rig.service.machine((await rig.grant({ approval: 'manual' })).pass, name).requestToken()
  const { id } = await admin('GET', `/joins/${name}`)
  return {
    read: () => admin('GET', `/joins/${id}`),
    scene: {
      address: `joins/${id}`,
      opener: `${verb} ${name}`,
      verb,
      direct: true,
      meanwhile: () => post(`/joins/${id}/${other}`),
    },
  }
}

async function onRack(opener: string) {
  const { name, path } = await onGrant('', { inventory: true })
  const serial = unique('SN')
  const list = (nodeName: string) => post(`${path}/machines`, { machines: [{ nodeName, serial }] })
  const size = async () => (await admin('GET', `/machines?grant=${name}`)).items.length
  const scene = {
    address: path.slice(1),
    opener,
    meanwhile: () => post(`${path}/machines`, { machines: [{ nodeName: 'ours', serial: unique('SN') }] }),
    told: 'would replace theirs',
    isDone: size,
  }
  return { path, serial, list, size, scene }
}

const review = async (dialog, values: Record<string, string>) => {
  for (const [label, text] of Object.entries(values)) await dialog.getByLabel(label, { exact: true }).fill(text)
  await button(dialog, 'Review').click()
}

async function creating(address: string, opener: string): Promise<Scene> {
  const name = unique('made')
  return {
    address,
    opener,
    fill: (dialog) => review(dialog, { Name: name }),
    verb: 'Create grant',
    result: 'Created grant',
    meanwhile: () => rig.grant({}, name),
    told: 'exists',
    isDone: () => exists(`/grants/${name}`),
  }
}

const isFrozen = async () => (await admin('GET', '')).frozen
const thawAfterwards = () => onTestFinished(async () => void (await post('/thaw')))
const operation = (opener: string, verb: string) => ({ address: 'operations', opener, verb, direct: true })

const SCENES: Record<string, () => Promise<Scene>> = {
  'New grant': () => creating('grants', 'New grant'),
  async 'Duplicate grant'() {
    const { at, path } = await onGrant('Duplicate', { inventory: true })
    await post(`${path}/machines`, { machines: [{ nodeName: 'r1', serial: unique('SN') }] })
    return { ...(await creating(at.address, at.opener)), result: 'It has the 1 machine' }
  },
  async 'Edit grant'() {
    const { at, path, read } = await onGrant('Edit')
    return {
      ...at,
      fill: (dialog) => review(dialog, { 'Max nodes': '7' }),
      verb: 'Save',
      result: '+ maxNodes: 7',
      meanwhile: () => admin('PATCH', path, { spec: { maxNodes: 2 } }),
      told: '~ maxNodes: 2 -> 7',
      isDone: async () => (await read()).spec.maxNodes,
    }
  },
  async Extend() {
    const { at, path, read } = await onGrant('Extend', { expiresAt: inDays(1) })
    const meanwhile = () => admin('PATCH', path, { spec: { expiresAt: inDays(90) } })
    const isDone = async () => (await read()).spec.expiresAt > inDays(29)
    return { ...at, verb: 'Extend', result: 'changed', meanwhile, told: 'sooner', isDone }
  },
  async Pause() {
    const { at, path, read } = await onGrant('Pause')
    const [meanwhile, isDone] = [
      () => post(`${path}/pause`, { reason: 'theirs' }),
      async () => (await read()).status.paused,
    ]
    return { ...at, verb: 'Pause', result: 'is paused', meanwhile, told: /is paused.*theirs/, isDone }
  },
  async Resume() {
    const { at, path, read } = await onGrant('Resume')
    await post(`${path}/pause`)
    const [meanwhile, isDone] = [() => post(`${path}/resume`), async () => !(await read()).status.paused]
    return { ...at, verb: 'Resume', direct: true, result: 'is resumed', meanwhile, told: 'was not paused', isDone }
  },
  async Rotate() {
    const { at, path, read } = await onGrant('Rotate')
    const [meanwhile, isDone] = [() => post(`${path}/revoke`), async () => (await read()).status.rotated]
    return { ...at, verb: 'Rotate', result: 'has a new pass', meanwhile, told: 'revoked', isDone }
  },
  async Revoke() {
    const { at, pass, read } = await onGrant('Revoke')
    const [meanwhile, isDone] = [
      () => rig.service.machine(pass, 'slipped-in').join(),
      async () => (await read()).status.revoked,
    ]
    return { ...at, verb: 'Revoke grant', result: 'Revoked grant', meanwhile, told: 'slipped-in', isDone }
  },
  async Delete() {
    const { at, path } = await onGrant('Delete')
    const [meanwhile, isDone] = [() => admin('DELETE', path), async () => !(await exists(path))]
    return { ...at, verb: 'Delete grant', result: 'Deleted grant', meanwhile, told: /no grant/i, isDone }
  },
  async 'Evict machines'() {
    const { at, pass } = await onGrant('Evict machines of')
    const name = unique('n')
    await rig.service.machine(pass, name).join()
    const isDone = async () => (await admin('GET', `/nodes?node=${name}`)).items.length === 0
    const meanwhile = () => rig.service.machine(pass).join()
    return { ...at, verb: 'Evict', result: 'Evicted 1 node', meanwhile, told: 'Evicted 2 nodes', isDone }
  },
  Evict: async () => ({ ...(await onNode('Evict')).scene, result: 'Evicted 1 node' }),
  Replace: async () => ({ ...(await onNode('Replace')).scene, result: 'Made way' }),
  Remove: async () => ({ ...(await onNode('Remove')).scene, result: 'Removed 1 node' }),
  async Adopt() {
    const [{ name, scene }, grant] = [await onNode('Adopt'), await rig.grant()]
    const isDone = async () => (await admin('GET', `/nodes?node=${name}`)).items[0].grant === grant.name
    const fill = (dialog) => dialog.locator('[name=grant]').selectOption(grant.name)
    return { ...scene, fill, result: 'Adopted 1 node', isDone }
  },
  async Readmit() {
    const { name, scene } = await onNode('Readmit')
    await post(`/nodes/${name}/evict`)
    const isDone = async () => !(await admin('GET', '/evictions')).items.some((one) => one.name === name)
    const meanwhile = () => post(`/nodes/${name}/readmit`)
    return { ...scene, result: 'Readmitted 1 node', meanwhile, told: 'It is not evicted', isDone }
  },
  async Approve() {
    const { scene, read } = await onWaiting('Approve', 'deny')
    return {
      ...scene,
      result: 'Approved',
      told: /No machine .*wait|not wait/i,
      isDone: async () => (await read()).admitted,
    }
  },
  async Deny() {
    const { scene, read } = await onWaiting('Deny', 'deny')
    return {
      ...scene,
      result: 'Denied',
      told: /No machine .*wait|not wait/i,
      isDone: async () => (await read()).revoked,
    }
  },
  async 'Add a machine'() {
    const { scene, serial } = await onRack('Add a machine')
    async function fill(dialog) {
      await dialog.getByLabel('Serial number').fill(serial)
      await dialog.getByLabel('Labels').fill('slot=1 row=b')
      await dialog.getByLabel('Node name').fill('ours')
    }
    return { ...scene, fill, verb: 'Add', result: '1 added' }
  },
  async 'Import machines'() {
    const { scene, serial } = await onRack('Import machines')
    const file = { name: 'rack.csv', mimeType: 'text/csv', buffer: Buffer.from(`name,serial\nours,${serial}\n`) }
    return {
      ...scene,
      fill: (dialog) => dialog.getByLabel('A CSV').setInputFiles(file),
      verb: 'Import',
      result: '1 added',
    }
  },
  async 'Take off'() {
    const { scene, path, list, size } = await onRack('Take off ours')
    await list('ours')
    const [meanwhile, isDone] = [() => admin('DELETE', `${path}/machines/ours`), async () => (await size()) === 0]
    return { ...scene, verb: 'Take off', direct: true, result: 'removed from', meanwhile, told: /no machine/i, isDone }
  },
  async 'New token'() {
    thawAfterwards()
    const description = unique('for')
    return {
      address: 'tokens',
      opener: 'New token',
      fill: (dialog) => dialog.getByLabel('Description').fill(description),
      verb: 'Create token',
      direct: true,
      result: 'kubeadm join',
      meanwhile: () => post('/freeze'),
      told: 'frozen',
      isDone: async () => (await admin('GET', '/tokens')).items.some((one) => one.description === description),
    }
  },
  async 'Revoke token'() {
    const { id } = await post('/tokens')
    const isDone = async () => (await admin('GET', '/tokens')).items.find((one) => one.id === id).state === 'revoked'
    const [address, opener, meanwhile] = ['tokens', `Revoke token ${id}`, () => admin('DELETE', `/tokens/${id}`)]
    return {
      address,
      opener,
      verb: 'Revoke token',
      result: 'Deleted 1 token',
      meanwhile,
      told: 'Deleted 0 tokens',
      isDone,
    }
  },
  async Freeze() {
    thawAfterwards()
    const [meanwhile, told] = [() => post('/freeze', { reason: 'theirs' }), /are frozen, since.*theirs/]
    return {
      address: 'tokens',
      opener: 'Freeze joins',
      verb: 'Freeze',
      result: 'are frozen',
      meanwhile,
      told,
      isDone: isFrozen,
    }
  },
  async Thaw() {
    thawAfterwards()
    await post('/freeze')
    const [meanwhile, isDone] = [() => post('/thaw'), async () => !(await isFrozen())]
    return { ...operation('Thaw', 'Thaw'), result: 'are resumed', meanwhile, told: 'were not frozen', isDone }
  },
  async 'Rotate the key'() {
    const name = unique('on-old-key')
    const meanwhile = () => rig.grant({}, name)
    await Promise.all((await admin('GET', '/grants')).items.map((one) => admin('DELETE', `/grants/${one.name}`)))
    return {
      ...operation('Rotate the key', 'Rotate'),
      direct: false,
      result: 'signs new passes',
      meanwhile,
      told: name,
    }
  },
  async Inspect() {
    const { pass, path } = await onGrant('')
    const [fill, meanwhile] = [
      (dialog) => dialog.getByLabel('The leaked text').fill(pass),
      () => post(`${path}/revoke`),
    ]
    return { ...operation('Inspect', 'Inspect'), fill, result: 'can still be used', meanwhile, told: /revoked/ }
  },
  Sweep: async () => ({
    ...operation('Sweep now', 'Sweep'),
    result: 'Joins settled',
    meanwhile: () => post('/sweep'),
    told: 'Joins settled',
  }),
  async 'Test the webhook'() {
    const secret = ['-n', 'kubejoin', 'secret', 'kubejoin-webhook']
    onTestFinished(async () => void (await rig.plane.kubectl(['delete', '--ignore-not-found', ...secret])))
    const meanwhile = () =>
      rig.plane.kubectl(['create', ...secret.toSpliced(3, 0, 'generic'), '--from-literal=url=nonsense'])
    return { ...operation('Test the webhook', 'Send'), result: 'No webhook is set', meanwhile, told: /url/i }
  },
}

const OUTAGE = { status: 503, json: { code: 'cluster_unavailable', detail: 'The API server does not answer.' } }

/** Opens a scene's dialog. `network` decides what becomes of the page's dry runs and of its actions. */
async function begin(scene: Scene) {
  const page = await open(await local.newLink())
  const pass = (route) => route.continue()
  const network = { dryRun: pass, action: pass }
  await page.route('**/v1/**', (route, request) => {
    if (request.method() === 'GET' || /grant-drafts|machine-file/.test(request.url())) return pass(route)
    return /dryRun\W+true/.test(request.url() + request.postData()) ? network.dryRun(route) : network.action(route)
  })
  await goTo(page, scene.address)
  const dialog = page.getByRole('dialog')
  async function openDialog() {
    await button(page, scene.opener).click()
    await scene.fill?.(dialog)
  }
  return { page, dialog, network, pass, openDialog, go: button(dialog, scene.verb) }
}

describe.each(Object.entries(SCENES))('%s', (name, stage) => {
  test('says what is so while the service fails, hangs and is slow', async () => {
    const scene = await stage()
    const { page, dialog, network, pass, openDialog, go } = await begin(scene)
    const held: any[] = []
    const hold = (route) => void held.push(route)
    const nextHeld = async () => {
      await expect.poll(() => held.length).toBeGreaterThan(0)
      return held.pop()
    }
    if (!scene.direct) network.dryRun = hold
    await openDialog()
    if (!scene.direct) {
      await shows(dialog, 'Loading the dry run')
      expect(await go.isDisabled()).toBe(true)
      await (await nextHeld()).fulfill(OUTAGE)
      await shows(dialog, 'Cannot load the dry run')
      expect(await go.isDisabled()).toBe(true)
      network.dryRun = pass
      await button(dialog, 'Try again').click()
    }

    network.action = (route) => route.fulfill(OUTAGE)
    await go.click()
    await shows(dialog, /The API server does not answer.*may have been done/)

    network.action = hold
    held.length = 0
    await go.click()
    const hanging = await nextHeld()
    await button(dialog, 'Cancel').click({ force: true })
    await page.keyboard.press('Escape')
    await page.keyboard.press('Escape')
    await shows(dialog, 'cannot be called back')
    await hanging.abort('timedout')
    await shows(dialog, /The service does not answer.*may have been done/)
    expect(await scene.isDone?.()).toBeFalsy()
    await expect.poll(() => go.isEnabled()).toBe(true)
    expect(await usabilityFaults(page)).toEqual([])
    await photograph(page, `dialog-${name}`)

    await go.click()
    const slow = await nextHeld()
    await button(dialog, 'Working…').click({ force: true })
    network.action = pass
    await slow.continue()
    await shows(dialog.getByRole('region', { name: 'Result' }), scene.result)
    expect(held, 'a second click sends nothing').toEqual([])
    if (scene.isDone) expect(await scene.isDone()).toBeTruthy()
    expect(await usabilityFaults(page)).toEqual([])
    await photograph(page, `result-${name}`)
  })

  test("tells of someone else's change", async () => {
    const scene = await stage()
    const { dialog, openDialog, go } = await begin(scene)
    await openDialog()
    await expect.poll(() => go.isEnabled()).toBe(true)
    await scene.meanwhile()
    await go.click()
    await shows(dialog, scene.told)
  })
})

test('User-data is not copied while the service fails or hangs, and is once it answers', async () => {
  const { at, pass } = await onGrant('User-data of')
  const page = await open(await local.newLink(), { permissions: ['clipboard-read', 'clipboard-write'] })
  const dialog = page.getByRole('dialog')
  const clipboard = () => page.evaluate('navigator.clipboard.readText()')
  await goTo(page, at.address)
  await button(page, at.opener).click()
  await dialog.getByRole('textbox', { name: 'User-data', exact: true }).waitFor()
  await page.evaluate(`navigator.clipboard.writeText('before')`)
  await page.route('**/user-data', (route) => route.fulfill(OUTAGE), { times: 1 })
  await button(dialog, 'Copy').click()
  await shows(dialog, 'Nothing was copied')
  const answer = Promise.withResolvers<void>()
  await page.route('**/user-data', (route) => answer.promise.then(() => route.continue()))
  await button(dialog, 'Copy').click()
  await shows(dialog, 'Working…')
  expect(await clipboard()).toBe('before')
  answer.resolve()
  await shows(dialog, 'Copied.')
  expect(await clipboard()).toContain(pass)
})
