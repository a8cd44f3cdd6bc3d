// The console in real Chromium, against a real cluster: served by `kubejoin console`, and by `kubejoin serve`.
import { writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { DAY, HOUR, MINUTE, timestamp } from '../../../src/lib/time.ts'
import { FORMAT_NAMES } from '../../../src/userdata/formats/table.ts'
import { photograph, usabilityFaults, useBrowser } from '../../lab/browser.ts'
import { freePort, NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { startIssuer } from '../../lab/issuer.ts'
import { codeOf, inDays, SECRETS, URL_SETTING, useRig } from '../rig.ts'
import { startCommand } from '../runtimes/deploy.ts'
import { copyJoin, startConsole } from './fleet.ts'
import { button, confirm, firstCells, link, paste, row, shows, visit } from './pages.ts'

const VIEWS = ['Overview', 'Joins', 'Approvals', 'Grants', 'Inventory', 'Nodes', 'Tokens', 'Operations']
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
const PHONE = { viewport: { width: 360, height: 740 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true }

const rig = useRig(NO_KUBELETS)
const open = useBrowser()
let local, served, issuer, workers, gpu, rack

/** The admin's credentials under the context names given. */
function kubeconfigFor(...names: string[]) {
  const file = join(rig.plane.dir, `${names.join('-')}.kubeconfig`)
  const cluster = { server: rig.plane.server, 'certificate-authority-data': btoa(rig.plane.ca) }
  const config = {
    'current-context': names[0],
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: { token: rig.plane.adminToken } }],
    contexts: names.map((name) => ({ name, context: { cluster: 'c', user: 'u' } })),
  }
  writeFileSync(file, stringify(config))
  return file
}

beforeAll(async () => {
  const address = `127.0.0.1:${await freePort()}`
  issuer = await startIssuer({ redirectUri: `http://${address}/console` })
  await rig.reinstall(
    { url: `http://${address}`, adminIssuer: issuer.url, adminAudience: issuer.clientId },
    { forgetUrl: [URL_SETTING] },
  )
  rig.service.cluster.cache.clear()
  await rig.plane.kubectl([
    '-n',
    'kubejoin',
    'create',
    'rolebinding',
    'people',
    '--role=kubejoin-admin',
    '--group=oidc:platform',
  ])
  local = await startConsole(kubeconfigFor('prod'))
  served = await startCommand([
    'serve',
    '--listen',
    address,
    '--sweep-every',
    '0',
    '--kubeconfig',
    kubeconfigFor('prod', 'staging'),
  ])
})
afterAll(async () => {
  issuer?.stop()
  await served?.stop()
  expect(await local?.stop()).toBe(0)
})

const admin = (path: string) => succeeded(rig.service.admin('GET', path))

async function openLocal(view: string, options?) {
  const page = await open(await local.newLink(), options)
  await visit(page, view)
  return page
}

async function fail(grant, name: string, failure: string) {
  const machine = rig.service.machine(grant.pass, name)
  for (const step of ['begin', 'host', 'install']) await succeeded(machine.progress({ step }))
  await succeeded(machine.progress({ step: 'install', failure }))
}

test('with nothing in the cluster, each view says what to do next', async () => {
  const page = await openLocal('Overview')
  await photograph(page, 'empty')
  const advice = {
    Joins: /Give a new machine/,
    Approvals: /manual approval/,
    Grants: /Make one with New grant/,
    Inventory: /Import a rack/,
    Nodes: /Give a new machine/,
    Tokens: /pasting by hand/,
  }
  for (const [view, next] of Object.entries(advice)) {
    await visit(page, view)
    await shows(page, next)
  }
})

describe('kubejoin console', () => {
  test('opens for one tab through its link, and that tab survives a reload', async () => {
    const link = await local.newLink()
    const page = await open(link)
    await shows(page, 'Latest joins')
    expect(page.url()).toBe(`${local.origin}/console`)
    await page.reload()
    await shows(page, 'Latest joins')

    const second = await open(link)
    await shows(second, 'This link has been used')
    await second.goto(await local.newLink())
    await shows(second, 'Latest joins')
  })

  test("answers no call without a session, with a link's key, or under another host's name", async () => {
    const statusOf = (method, path, headers = {}) =>
      new Promise((resolve, reject) => {
        request(local.origin + path, { method, headers }, (response) => resolve(response.resume().statusCode))
          .on('error', reject)
          .end()
      })
    const bearer = async () => ({ authorization: `Bearer ${(await local.newLink()).split('=')[1]}` })
    const [replaced, link] = [await bearer(), await bearer()]
    expect([
      await statusOf('POST', '/v1/clusters/default/freeze'),
      await statusOf('GET', '/v1/clusters/default/grants', link),
      await statusOf('POST', '/console/session'),
      await statusOf('POST', '/console/session', replaced),
      await statusOf('POST', '/console/session', { ...link, host: 'rebound.example.com' }),
      await statusOf('POST', '/console/session', link),
    ]).toEqual([401, 401, 401, 401, 401, 200])
  })

  test('says that it has stopped, and keeps what it showed', async () => {
    const own = await startConsole(rig.plane.kubeconfig)
    onTestFinished(own.stop)
    const page = await open(await own.newLink())
    await visit(page, 'Joins')
    await own.stop()
    await shows(page.getByRole('alert'), /may be out of date.*kubejoin console is still running/)
    await shows(page, 'No machine has asked')
    await photograph(page, 'error')
  })
})

describe('with a fleet', () => {
  beforeAll(async () => {
    workers = await rig.grant({ description: 'General pool', maxNodes: 500, expiresAt: inDays(80) }, 'workers')
    gpu = await rig.grant(
      { description: 'Training cluster', nodeNamePattern: 'gpu-*', expiresAt: timestamp(Date.now() + 3 * DAY) },
      'gpu',
    )
    rack = await rig.grant({ approval: 'manual', allowedSources: ['192.0.2.0/24'], expiresAt: inDays(9) }, 'rack-7')
    await rig.service.machine(workers.pass, 'worker-200').join()
    await fail(gpu, 'gpu-12', 'No space left on /var\nE: You do not have enough free space in /var/cache/apt/archives/')
    const perHour = [5, 9, 14, 11, 7, 12, 16, 10, 6, 3, 2, 1, 2, 1, 3, 2, 4, 8, 13, 9, 6, 7, 4]
    const hours = perHour.flatMap((count, hour) =>
      Array.from({ length: count }, (_, n) => hour * HOUR + (n + 2) * MINUTE),
    )
    await copyJoin(
      rig,
      'worker-200',
      hours.map((ago, n) => ({ name: `worker-${199 - n}`, ago })),
    )
    await copyJoin(
      rig,
      'gpu-12',
      [2, 6, 6, 6, 7, 18].map((hour, n) => ({ name: `gpu-0${n + 1}`, ago: hour * HOUR })),
    )
    await rig.service.machine(rack.pass, 'rack7-u04').requestToken({ serial: 'CZ2D1804XK' })
  })

  test('the overview shows health, the counts and their chart, and grants about to expire, which can be extended', async () => {
    const page = await openLocal('Overview', { deviceScaleFactor: 1.5 })
    await page.getByRole('img', { name: '156 joined and 7 failed' }).waitFor()
    await shows(page.getByRole('region', { name: 'Health' }), /\d+ checks passed/)
    const expiring = page.getByRole('region', { name: 'Grants about to expire' }).getByRole('listitem')
    expect(await expiring.allTextContents()).toEqual(['gpuExpires in 3 daysExtend', 'rack-7Expires in 9 daysExtend'])
    await photograph(page, 'console')

    await button(page, 'Extend rack-7').click()
    await confirm(page, 'Extend')
    await expect.poll(() => expiring.count()).toBe(1)
    expect((await admin('/grants/rack-7')).spec.expiresAt > inDays(29)).toBe(true)
  })

  test("a failure appears on top with no reload, with its timeline, and the machine's text stays text", async () => {
    const page = await openLocal('Joins')
    await fail(workers, 'hostile', `${MARKUP}\nsecond line`)
    await expect.poll(async () => (await firstCells(page))[0]).toBe('hostile')
    await link(page, 'hostile').click()
    await page.getByRole('region', { name: 'Timeline' }).waitFor()
    // The address alone leads to the same page.
    await page.reload()
    expect(await page.getByRole('region', { name: 'Failure' }).locator('pre').textContent()).toContain(
      `${MARKUP}\nsecond line`,
    )
    expect(await page.getByRole('region', { name: 'Timeline' }).textContent()).toMatch(/begin.*host.*install/)
    expect(await page.locator('img, b').count()).toBe(0)
    expect(page.requested.filter((url) => !url.startsWith(local.origin))).toEqual([])
  })

  test('joins are filtered before they are paged', async () => {
    const page = await openLocal('Joins')
    await page.getByLabel('State', { exact: true }).selectOption('Joined')
    await shows(page, '1–50 of 156')
    await button(page, 'Next').click()
    await shows(page, '51–100 of 156')
    expect(await page.evaluate('scrollY')).toBeLessThan(100)
    await expect.poll(async () => (await firstCells(page))[0]).toBe('worker-150')
    expect(await page.evaluate('document.activeElement.innerText')).toBe('Next')
    await page.getByLabel('Search by name').fill('Worker-45')
    await expect.poll(() => firstCells(page)).toEqual(['worker-45'])
    await page.getByLabel('Grant').selectOption('gpu')
    await shows(page, 'Nothing matches')
  })

  test("a rack's inventory shows who is missing", async () => {
    const { pass } = await rig.grant({ inventory: true }, 'rack-9')
    const machines = [1, 2, 3, 4, 5, 6].map((slot) => ({ nodeName: `r9-${slot}`, serial: `7XK2PQ${slot}` }))
    await succeeded(rig.service.admin('POST', '/grants/rack-9/machines', { machines }))
    const boot = ({ nodeName, serial }) => rig.service.machine(pass, nodeName).join({ serial })
    await Promise.all([0, 1, 3, 4].map((index) => boot(machines[index])))
    const page = await openLocal('Inventory')
    await shows(page.getByRole('region', { name: 'rack-9' }), '4 of 6 joined')
    await page.getByRole('link', { name: '2 missing' }).click()
    await expect.poll(() => firstCells(page)).toEqual(['r9-3', 'r9-6'])
  })

  test('a grant that never expires says so, and cannot be extended', async () => {
    await rig.grant({ expiresAt: 'never', approval: 'manual' }, 'lasting')
    const lasting = row(await openLocal('Grants'), 'lasting')
    await shows(lasting, 'never')
    expect(await lasting.getByRole('button', { name: /Revoke/ }).count()).toBe(1)
    expect(await lasting.getByRole('button', { name: /Extend/ }).count()).toBe(0)
  })

  test.each([
    ['light', {}],
    ['dark-phone', { ...PHONE, colorScheme: 'dark' }],
  ])('every view and the main dialogs pass axe-core and fit the window: %s', async (look, options) => {
    const page = await openLocal('Overview', options)
    const check = async (name: string) => {
      await expect.poll(() => page.locator('.loading').count()).toBe(0)
      await photograph(page, `${look}-${name}`)
      expect.soft(await usabilityFaults(page), name).toEqual([])
    }
    const dialogs = {
      Approvals: ['Approve rack7-u04'],
      Grants: ['New grant', 'User-data of gpu', 'Revoke workers'],
    }
    const pages = { Joins: 'gpu-12', Grants: 'workers', Nodes: 'worker-199' }
    for (const view of VIEWS) {
      await visit(page, view)
      await check(view)
      for (const name of dialogs[view] ?? []) {
        await button(page, name).click()
        await page.getByRole('dialog').waitFor()
        await check(name)
        await button(page, 'Close').click()
      }
      if (!pages[view]) continue
      await page.getByRole('searchbox').fill(pages[view])
      await page.waitForURL(/search=/)
      await link(page, pages[view]).click()
      await page.getByRole('region', { name: 'Standing' }).waitFor()
      await check(pages[view])
    }
  })

  test('a control-plane machine is approved only with a code that the admin types', async () => {
    await rig.service.machine(rack.pass, 'rack7-cp').requestToken()
    const { id, code } = await admin('/joins/rack7-cp')
    // This cluster has no control plane to join, so the record is marked as a control-plane grant would mark it.
    const record = `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins/${id}`
    await succeeded(rig.plane.api('PATCH', record, { spec: { role: 'control-plane' } }))
    const page = await openLocal('Joins')
    await shows(row(page, 'rack7-cp'), /^waiting for approval$/)
    await visit(page, 'Approvals')
    await button(page, 'Approve rack7-cp').click()
    const dialog = page.getByRole('dialog')
    await shows(dialog, "the cluster's keys")
    expect(await page.locator('body').innerText()).not.toContain(code)
    await dialog.getByLabel('Code').fill('BBBB-BBBB')
    await page.keyboard.press('Enter')
    await shows(dialog, 'with that code')
    await dialog.getByLabel('Code').fill(code)
    await page.keyboard.press('Enter')
    await expect.poll(async () => (await admin('/joins/rack7-cp')).admitted).toBeDefined()
  })

  test('a machine is approved by keyboard alone, and Escape gives the focus back', async () => {
    const machine = rig.service.machine(rack.pass, 'rack7-u05')
    await machine.requestToken({ serial: MARKUP })
    const { code } = await admin('/joins/rack7-u05')
    const page = await open(await local.newLink())
    const focused = () => page.evaluate('document.activeElement.ariaLabel ?? document.activeElement.innerText')
    async function pressOn(name: RegExp) {
      for (let tabs = 0; tabs < 40 && !name.test(await focused()); tabs++) await page.keyboard.press('Tab')
      expect(await focused()).toMatch(name)
      await page.keyboard.press('Enter')
    }
    await shows(page, 'Latest joins')
    await pressOn(/^Approvals/)
    await button(page, 'Approve rack7-u05').waitFor()
    await pressOn(/^Approve rack7-u05$/)
    await shows(page.getByRole('dialog'), code)
    await shows(page.getByRole('dialog'), MARKUP)
    await page.keyboard.press('Escape')
    await page.locator('dialog').waitFor({ state: 'detached' })
    expect(await focused()).toBe('Approve rack7-u05')
    expect((await machine.requestToken()).status).toBe(202)

    await page.keyboard.press('Enter')
    await page.getByRole('dialog').waitFor()
    await pressOn(/^Approve$/)
    await shows(page.getByRole('dialog'), 'Approved "rack7-u05"')
    await pressOn(/^Done$/)
    await expect.poll(() => firstCells(page)).toEqual(['rack7-u04'])
    await machine.join()
  })

  test('a new grant has each fault beside its field, takes what the command takes, and gives user-data in every format', async () => {
    const page = await openLocal('Grants', { permissions: ['clipboard-read', 'clipboard-write'] })
    await button(page, 'New grant').click()
    const dialog = page.getByRole('dialog')
    const field = (label: string) => dialog.getByLabel(label, { exact: true })
    const fill = async (values: Record<string, string>) => {
      for (const [label, text] of Object.entries(values)) await field(label).fill(text)
    }
    await dialog.getByText('Their Nodes').click()
    await fill({ Name: 'Edge Pool', 'Max nodes': 'many', 'Allowed source': '10.0.0.0/33', Label: 'a=1\na=2' })
    await button(dialog, 'Review').click()
    await shows(dialog, '4 faults')
    const beside = (label: string) => field(label).locator('..').locator('.failing').textContent()
    expect(await Promise.all(['Name', 'Max nodes', 'Allowed source', 'Label'].map(beside))).toEqual(
      ['lower-case', 'whole number', 'range', 'two values'].map((words) => expect.stringContaining(words)),
    )
    await photograph(page, 'form-faults')
    for (const _ of [1, 2, 3]) await page.keyboard.press('Escape')
    expect(await field('Max nodes').inputValue()).toBe('many')

    await fill({ Name: 'edge', 'Max nodes': '3', 'Allowed source': '', Label: 'pool=edge\nexample.com/spare=' })
    await dialog.getByText('Setting up machines').click()
    await fill({ Taint: 'gpu=yes:NoSchedule', 'Expires at': '2099-01-31', 'Write file': '/etc/motd=' })
    await field('Attach a file to Write file').setInputFiles({
      name: 'motd',
      mimeType: '',
      buffer: Buffer.from('héllo\n'),
    })
    await expect.poll(() => field('Write file').inputValue()).toBe('/etc/motd=motd')
    await button(dialog, 'Review').click()
    await shows(dialog, 'more than two years')
    await photograph(page, 'form-review')
    await button(dialog, 'Create grant').click()
    await button(dialog, 'User-data of edge').click()
    expect((await admin('/grants/edge')).spec).toMatchObject({
      expiresAt: '2099-01-31T00:00:00Z',
      maxNodes: 3,
      labels: { pool: 'edge', 'example.com/spare': '' },
      taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }],
      files: [{ path: '/etc/motd', content: 'héllo\n' }],
    })

    const shown = () => dialog.getByRole('textbox', { name: 'User-data', exact: true }).inputValue()
    await expect.poll(shown).toBe((await admin('/grants/edge/user-data?format=mime')).userData)
    for (const format of FORMAT_NAMES) {
      const { status, body } = await rig.service.admin('GET', `/grants/edge/user-data?format=${format}`)
      await dialog.getByLabel('Format').first().selectOption(format)
      if (status !== 200) {
        await shows(dialog.getByRole('alert'), body.detail)
        continue
      }
      await expect.poll(shown).toBe(body.userData.replaceAll('\r\n', '\n'))
      await button(dialog, 'Copy').click()
      await shows(dialog, 'Copied.')
      expect(await page.evaluate('navigator.clipboard.readText()'), format).toBe(body.userData)
    }
    await dialog.getByLabel('--secret-name', { exact: false }).first().fill('mine')
    await button(dialog, 'Copy').click()
    await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toContain('mine')
    await expect.poll(shown).toContain('mine')
    const [download] = await Promise.all([page.waitForEvent('download'), button(dialog, 'Download').click()])
    expect(download.suggestedFilename()).toBe('edge.secret')
  })

  test('revoking a grant and evicting its machines each show a dry run that has changed nothing', async () => {
    const leaked = await rig.grant({}, 'leaked')
    await rig.service.machine(leaked.pass, 'intruder').join()
    const { token } = await succeeded(rig.service.machine(leaked.pass, 'halfway').requestToken())
    const page = await openLocal('Grants')
    const dryRun = page.getByRole('region', { name: 'Dry run' })
    await button(page, 'Revoke leaked').click()
    await shows(dryRun, `It will delete 1 token: ${token.slice(0, 6)}.`)
    await shows(dryRun, 'intruder')
    expect(await rig.secrets(leaked)).toHaveLength(1)
    await page.getByLabel('Reason').fill('posted in a ticket')
    await button(page, 'Revoke grant').click()
    await shows(page, 'Revoked grant "leaked". Deleted 1 token.')
    expect(await rig.secrets(leaked)).toEqual([])
    expect((await admin('/grants/leaked')).status.revoked.reason).toBe('posted in a ticket')

    const nodeStatus = async () => (await rig.plane.api('GET', '/api/v1/nodes/intruder')).status
    await button(page.getByRole('dialog'), 'Evict machines of leaked').click()
    await shows(dryRun, 'This will evict 1 node')
    expect(await nodeStatus()).toBe(200)
    await button(page.getByRole('dialog'), 'Evict').click()
    await shows(page, 'Evicted 1 node')
    expect(await nodeStatus()).toBe(404)
  })

  test('a node is found, evicted and readmitted', async () => {
    const page = await openLocal('Nodes')
    await page.getByLabel('Search by name').fill('worker-200')
    await expect.poll(() => firstCells(page)).toContain('worker-200')
    await button(page, 'Evict worker-200').click()
    await shows(page.getByRole('region', { name: 'Dry run' }), 'Pods are not drained')
    await button(page.getByRole('dialog'), 'Evict').click()
    await button(page, 'Done').click()
    await shows(row(page, 'worker-200'), 'evicted')
    await button(page, 'Readmit worker-200').click()
    await confirm(page, 'Readmit')
    await shows(page, 'Nothing matches')
  })

  test("kubeadm's token that never expires is shown first and revoked, and a freeze says that it does not stop it", async () => {
    const id = (await rig.plane.kubeadm(['token', 'create', '--ttl', '0'])).slice(0, 6)
    const classic = await succeeded(rig.service.admin('POST', '/tokens', { description: 'rack 7' }))
    const page = await openLocal('Tokens')
    await shows(row(page, id), 'never')
    expect((await firstCells(page))[0]).toBe(id)
    await photograph(page, 'tokens')
    await button(page, `Revoke token ${classic.id}`).click()
    await button(page, 'Revoke token').click()
    await button(page, 'Done').click()
    await shows(row(page, classic.id), 'revoked')

    await button(page, 'Freeze joins').click()
    await page.getByRole('region', { name: 'Dry run' }).waitFor()
    expect((await admin('')).frozen).toBeUndefined()
    await button(page, 'Freeze').click()
    await shows(page.getByRole('dialog'), id)
    await photograph(page, 'frozen')
    await button(page, 'Done').click()
    expect(codeOf(await rig.service.machine(workers.pass).requestToken())).toBe('403 cluster_frozen')
    await button(page, 'Thaw').click()
    await confirm(page, 'Thaw')
    await button(page, 'Freeze joins').waitFor()

    await button(page, `Revoke token ${id}`).click()
    await button(page, 'Revoke token').click()
    await shows(page, `Revoked token ${id}.`)
    expect((await rig.plane.api('GET', `${SECRETS}/bootstrap-token-${id}`)).status).toBe(404)
  })
})

describe('at /console of a deployed service', () => {
  const stored = async (page) => ({
    ...(await page.context().storageState({ indexedDB: true })),
    session: await page.evaluate('({ ...sessionStorage })'),
  })

  test('a viewer pastes a token, which is stored nowhere, and sees no control that it may not use', async () => {
    await succeeded(rig.service.admin('POST', '/tokens', {}))
    const page = await open(`${served.url}/console/`)
    await paste(page, 'junk')
    await shows(page.getByRole('alert'), 'not a Kubernetes token')
    await photograph(page, 'sign-in')
    expect(await usabilityFaults(page)).toEqual([])
    await paste(page, ` Bearer ${rig.tokens.viewer}`)
    const controls = new Set()
    for (const view of VIEWS.filter((view) => view !== 'Operations')) {
      await visit(page, view)
      for (const text of await page.locator('button:not(.link)').allTextContents()) controls.add(text)
    }
    await page.evaluate(`location.hash = '#/grants/workers'`)
    await shows(page, 'behind the grant')
    for (const text of await page.locator('button:not(.link)').allTextContents()) controls.add(text)
    expect(controls).toEqual(new Set(['Sign out', 'Check again', 'Previous', 'Next']))
    expect(await stored(page)).toEqual({ cookies: [], origins: [], session: {} })
    await page.reload()
    await page.getByLabel('Admin token').waitFor()
  })

  test("the preview of revoking another tool's token is the service's refusal, where it lacks the capability", async () => {
    const id = (await rig.plane.kubeadm(['token', 'create'])).slice(0, 6)
    const page = await open(`${served.url}/console#/tokens`)
    await paste(page, rig.tokens.admin)
    await button(page, `Revoke token ${id}`).click()
    await shows(page.getByRole('dialog').getByRole('alert'), 'any-token-revocation')
    expect(await button(page.getByRole('dialog'), 'Revoke token').isDisabled()).toBe(true)
  })

  test('someone with rights on one grant sees that grant, its machines and their controls, and nothing else', async () => {
    const [red, blue] = [
      await rig.grant({ approval: 'manual' }, 'red'),
      await rig.grant({ approval: 'manual' }, 'blue'),
    ]
    await rig.service.machine(red.pass, 'red-1').requestToken()
    await rig.service.machine(blue.pass, 'blue-1').requestToken()
    const own = { apiGroups: ['kubejoin.internal'], resourceNames: ['red'] }
    const rules = [
      { ...own, resources: ['joingrants'], verbs: ['get'] },
      { ...own, resources: ['joingrants/pause'], verbs: ['create'] },
      { ...own, resources: ['joingrants/nodes'], verbs: ['get', 'list', 'create'] },
    ]
    const roles = '/apis/rbac.authorization.k8s.io/v1/namespaces/kubejoin/roles'
    await succeeded(rig.plane.api('POST', roles, { metadata: { name: 'red' }, rules }))
    const create = (...words: string[]) => rig.plane.kubectl(['-n', 'kubejoin', 'create', ...words])
    await create('serviceaccount', 'red')
    await create('rolebinding', 'red', '--role=red', '--serviceaccount=kubejoin:red')
    const page = await open(`${served.url}/console`)
    const refused: string[] = []
    page.on('response', (answer) => answer.status() === 403 && refused.push(answer.url()))
    await paste(page, await rig.tokenOf('red', ['kubejoin']))
    for (const view of VIEWS.slice(0, -2)) await visit(page, view)
    expect(await page.getByRole('navigation').getByRole('link').count()).toBe(VIEWS.length - 2)

    await visit(page, 'Approvals')
    expect(await firstCells(page)).toEqual(['red-1'])
    await button(page, 'Approve red-1').click()
    expect(await confirm(page, 'Approve')).toContain('Approved "red-1"')
    await visit(page, 'Grants')
    expect(await firstCells(page)).toEqual(['red'])
    await link(page, 'red').click()
    await shows(page.getByRole('region', { name: 'Latest joins' }), 'red-1')
    expect(await page.getByRole('button').allTextContents()).toEqual(['Sign out', 'Pause'])
    await photograph(page, 'team')
    expect(refused).toEqual([])
  })

  test('someone with no rights is told what to ask for, and a token that stops working ends the session', async () => {
    await rig.plane.kubectl(['-n', 'kubejoin', 'create', 'serviceaccount', 'leaver'])
    const page = await open(`${served.url}/console`)
    const token = await rig.tokenOf('leaver', ['kubejoin'])
    await paste(page, token)
    await shows(page, 'create rolebinding')
    await button(page, 'Sign out').click()
    await rig.plane.kubectl([
      '-n',
      'kubejoin',
      'create',
      'rolebinding',
      'leaver',
      '--role=kubejoin-viewer',
      '--serviceaccount=kubejoin:leaver',
    ])
    await paste(page, token)
    await visit(page, 'Joins')
    await rig.plane.kubectl(['-n', 'kubejoin', 'delete', 'serviceaccount', 'leaver'])
    await shows(page.getByRole('alert'), 'The token has expired')
    await page.getByLabel('Admin token').waitFor()
  })

  test('a person signs in with the code flow and PKCE, comes back to the same view, and acts under their own name', async () => {
    const address = `${served.url}/console?cluster=staging#/grants?search=gpu`
    const page = await open(address)
    await button(page, /^Sign in with/).click()
    await button(page, 'Revoke gpu').click()
    expect(page.url()).toBe(address)
    await button(page, 'Revoke grant').click()
    await button(page, 'Done').click()
    await expect
      .poll(() => served.entries().find(({ action }) => action === 'revokeGrant'))
      .toMatchObject({ actor: 'oidc:ada@example.com', cluster: 'staging' })
    expect(issuer.requests.find((path) => path.startsWith('/auth?'))).toContain('code_challenge_method=S256')
    expect(await stored(page)).toMatchObject({ origins: [] })
    expect((await stored(page)).session).toEqual({})
    expect(served.output()).not.toContain('eyJ')

    await page.getByLabel('Cluster').selectOption('prod')
    await page.waitForURL(`${served.url}/console?cluster=prod`)
  })

  test('a sign-in that is denied, that this tab did not begin, or whose code is wrong, says so', async () => {
    issuer.admits = false
    const page = await open(`${served.url}/console`)
    await button(page, /^Sign in with/).click()
    await shows(page.getByRole('alert'), 'access_denied')
    await page.goto(`${served.url}/console?code=planted&state=guessed`)
    await shows(page.getByRole('alert'), 'did not begin')
    const body = JSON.stringify({ code: 'wrong', codeVerifier: 'v'.repeat(43), redirectUri: page.url() })
    const answer = await fetch(`${served.url}/console/sign-in`, { method: 'POST', body })
    expect(await answer.json()).toMatchObject({ status: 401, detail: expect.stringContaining('invalid_grant') })
  })
})
