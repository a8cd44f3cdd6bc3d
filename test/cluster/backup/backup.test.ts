import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { decodeJwt } from 'jose'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { planRestore } from '../../../src/backup/restore/plan.ts'
import { restore } from '../../../src/backup/restore/restore.ts'
import { contextIn } from '../../../src/cli/api.ts'
import { readBackup } from '../../../src/cli/commands/backup.ts'
import { createCluster } from '../../../src/cluster/cluster.ts'
import { changeList, readList } from '../../../src/cluster/lists.ts'
import { EVICTED_SECRET, REFUSED_SECRET } from '../../../src/model/names.ts'
import { loadClusters } from '../../../src/runtimes/node/load-clusters.ts'
import { attempt, CLI, NO_KUBELETS } from '../../lab/index.ts'
import { ISSUER, startIssuer } from '../../platforms/issuer.ts'
import { fateOf } from '../../unit/backup/fate.ts'
import { RECORDINGS, readRecording, storeRecorded } from '../recorded.ts'
import { CLAIMS, inDays, OURS, useRig } from '../rig.ts'
import { CORE, STORED, siteOf } from './site.ts'

const [rig, otherRig] = [useRig(NO_KUBELETS), useRig(NO_KUBELETS)]
const FIXTURES = new URL('../../fixtures/backups/', import.meta.url).pathname
let site: ReturnType<typeof siteOf>
let other: typeof site
let issuer

beforeAll(async () => {
  site = siteOf(rig)
  other = siteOf(otherRig)
  issuer = await startIssuer()
})
beforeEach(() => site.startAfresh())
afterAll(() => issuer?.stop())

async function emptyOther() {
  await other.loseEverything()
  await otherRig.reset()
}

const changesOf = ({ grants }) => Object.fromEntries(grants.map(({ name, change }) => [name, change]))
const settingsOf = async ({ api }) => (await api('GET', `${CORE}/configmaps/kubejoin`)).data
const specOf = async (name: string) => (await site.api('GET', `${OURS}/joingrants/${name}`)).spec

/** One of each decision that a backup must carry. */
async function busyCluster() {
  const oidc = { issuer: ISSUER, jwksUrl: `${issuer.url}/keys`, claims: { sub: ['node/*'] }, tokenFile: '/run/token' }
  await site.applyFromGit('proved', { expiresAt: inDays(9), proof: { oidc } })
  const passes = {
    proved: await site.passOf('proved'),
    capped: await site.grant('capped', '--max-nodes 3'),
    revoked: await site.grant('revoked'),
    rotatedOut: await site.grant('rotated'),
    once: await site.grant('once', '--single-use'),
    paused: await site.grant('paused'),
    rack: await site.grant('rack', '--inventory'),
  }
  await site.cli.ok('machine add rack-1 --grant rack --serial SN-1')
  const proof = await issuer.sign({ aud: `kubejoin:${decodeJwt(passes.proved).aud}`, sub: 'node/1' })
  await site.join(passes.proved, 'proved-1', { proof })
  await site.join(passes.capped, 'w1')
  await site.service.machine(passes.capped, 'unregistered').obtainCertificate()
  await site.join(passes.once, 'stolen')
  for (const command of [
    'node evict stolen --yes',
    'grant revoke revoked --yes',
    'grant rotate rotated',
    'grant pause paused',
  ])
    await site.cli.ok(command)
  return { ...passes, rotated: await site.passOf('rotated'), proof }
}

async function expectDecisions({ ask, service }: typeof site, passes) {
  expect({
    revoked: await ask(passes.revoked),
    rotatedOut: await ask(passes.rotatedOut),
    rotated: await ask(passes.rotated),
    evicted: await ask(passes.rotated, 'stolen'),
    spent: await ask(passes.once),
    paused: await ask(passes.paused),
    proofAgain: await ask(passes.proved, 'proved-2', { proof: passes.proof }),
    listed: (await service.machine(passes.rack, 'unnamed').requestToken({ serial: 'SN-1' })).body.nodeName,
  }).toEqual({
    revoked: 'grant_revoked',
    rotatedOut: 'invalid_pass',
    rotated: 'token',
    evicted: 'node_evicted',
    spent: 'grant_full',
    paused: 'grant_paused',
    proofAgain: 'invalid_proof',
    listed: 'rack-1',
  })
}

/** How many of eight machines that ask at once get a token. */
const placesLeft = async ({ ask }: typeof site, pass: string) =>
  (await Promise.all(Array.from({ length: 8 }, () => ask(pass)))).filter((answer) => answer === 'token').length

describe('a restore', () => {
  test('after the namespace was deleted brings every decision back, and counts the machines that are still there', async () => {
    const passes = await busyCluster()
    const late = await site.grant('late', '--single-use')
    const userData = await site.cli.out('user-data capped')
    const leaked = join(rig.plane.dir, 'leaked')
    writeFileSync(leaked, userData)
    const inspected = async () => (await site.cli.attempt(`inspect ${leaked} -o json`)).stdout
    const starts = async () => JSON.parse(await inspected()).passes[0].joins.map(({ createdAt }) => createdAt)
    const [file, startsBefore] = [await site.backUp(), await starts()]
    await site.join(late, 'after-the-backup')
    await rig.plane.kubectl(['delete', 'namespace', 'kubejoin'])
    expect(await site.cli.refused('status')).toContain('kubejoin restore --file')

    const preview = await site.cli.out(`restore --file ${file} --dry-run`)
    expect(preview).toMatch(
      /installs kubejoin.*the same cluster.*capped +comes back +active.*revoked +comes back +revoked/s,
    )
    expect((await rig.plane.api('GET', CORE)).status).toBe(404)
    const { stdout } = await site.cli.ok(`restore --file ${file} --yes`)
    expect(stdout).toMatch(/Joins are frozen.*capped.*Repeat any revocation.*kubejoin thaw/s)
    expect(stdout).toContain('kubejoin deploy cluster --url https://192.0.2.1:8443')
    expect([startsBefore.length, await starts()]).toEqual([2, startsBefore])
    // A machine has spent it since the backup.
    expect(stdout).not.toMatch(/^ +late$/m)
    await site.restart()
    expect(await site.ask(passes.capped)).toBe('cluster_frozen')
    await site.cli.ok('thaw')

    expect(await site.cli.out('user-data capped')).toBe(userData)
    await expectDecisions(site, passes)
    expect(await site.ask(passes.rotated, 'unregistered')).toBe('name_taken')
    expect(await site.ask(late)).toBe('grant_full')
    expect(await rig.list(CLAIMS, 'kubejoin.internal/claim=place')).toHaveLength(2)
    expect(await placesLeft(site, passes.capped)).toBe(1)
    expect(await site.cli.out('grant revoke capped --yes')).toMatch(/unregistered.*w1|w1.*unregistered/s)
  })

  test('into another cluster brings every decision back, and none of its machines, rights or endpoint', async () => {
    await site.install('--node-endpoint 192.0.2.99:6443 --allow serving-certificates --reserve-name cp-*')
    const passes = await busyCluster()
    const file = await site.backUp()
    await emptyOther()
    // A machine that joined the new cluster by other means has the name of one in the old.
    await other.api('POST', '/api/v1/nodes', { metadata: { name: 'proved-1' } })

    const { warnings, sameCluster } = await other.restore(file)

    expect(sameCluster).toBe(false)
    expect(warnings.join('\n')).toMatch(
      /share keys.*keys rotate --retire-now.*ca rotate --overlap 0.*install --allow serving-certificates --node-endpoint 192.0.2.99:6443/s,
    )
    expect(await settingsOf(other)).toEqual({ url: 'https://192.0.2.1:8443', urlCA: 'service', reservedNames: 'cp-*' })
    await other.service.sweep()
    await expectDecisions(other, passes)
    expect((await other.cli.json('node list')).items.map(({ name, grant }) => [name, grant])).toEqual([
      ['proved-1', undefined],
    ])
    await other.join(passes.capped, 'w1')
    await other.join(passes.capped, 'unregistered')
    expect(await placesLeft(other, passes.capped)).toBe(1)
  })

  test('brings long lists back whole, and the evicted names as keys that kubectl can change', async () => {
    const [cluster] = await loadClusters({ kubeconfig: rig.plane.kubeconfig, identity: 'caller' })
    const listOf = (key, value) => new Map(Array.from({ length: 300 }, (_, index) => [key(index), value(index)]))
    const hash = (index) => String(index).padStart(64, '0')
    const refused = listOf(hash, (index) => `w${index} ${'0'.repeat(32)} 2099-01-01T00:00:00Z`)
    const evicted = listOf(
      (index) => `w${index}`,
      () => '{}',
    )
    await changeList(cluster, REFUSED_SECRET, refused)
    await changeList(cluster, EVICTED_SECRET, evicted)
    const file = await site.backUp()
    for (const name of [REFUSED_SECRET, EVICTED_SECRET]) await site.api('DELETE', `${CORE}/secrets/${name}`)

    await site.restore(file)

    expect(await readList(cluster, REFUSED_SECRET)).toEqual(refused)
    const { data } = await site.api('GET', `${CORE}/secrets/${EVICTED_SECRET}`)
    expect(new Set(Object.keys(data))).toEqual(new Set(evicted.keys()))
  })

  test('keeps all that was made stricter after the backup', async () => {
    const [revoked, rotated, paused, once, again, deleted] = [
      await site.grant('revoked'),
      await site.grant('rotated'),
      await site.grant('paused'),
      await site.grant('once', '--single-use'),
      await site.grant('again'),
      await site.grant('deleted', '--max-nodes 2'),
    ]
    await site.cli.ok('grant edit deleted --max-nodes 3')
    await site.cli.ok('grant edit deleted --max-nodes 4')
    await site.join(deleted, 'w1')
    await site.join(deleted, 'w2')
    const file = await site.backUp()
    await site.join(once, 'stolen')
    for (const command of [
      'node evict stolen --yes',
      'grant revoke revoked --yes',
      'grant rotate rotated',
      'grant pause paused',
      'grant delete again --yes',
    ])
      await site.cli.ok(command)
    const [madeAgain, rotatedIn] = [await site.grant('again'), await site.passOf('rotated')]
    await site.api('DELETE', `${OURS}/joingrants/deleted`)

    const report = await site.restore(file)

    expect(changesOf(report)).toMatchObject({ revoked: 'none', rotated: 'none', again: 'left', deleted: 'added' })
    const answers = []
    for (const pass of [revoked, rotated, rotatedIn, paused, once, again, madeAgain]) answers.push(await site.ask(pass))
    expect(answers).toEqual([
      'grant_revoked',
      'invalid_pass',
      'token',
      'grant_paused',
      'grant_full',
      'grant_revoked',
      'token',
    ])
    expect(await site.ask(deleted, 'stolen')).toBe('node_evicted')
    // The two machines count against a lower cap, although their records name a later generation of the grant.
    await site.cli.ok('grant edit deleted --max-nodes 2')
    expect(await placesLeft(site, deleted)).toBe(0)
  })

  test('does not bring back a key or a CA that was replaced after a leak', async () => {
    const pass = await site.grant('workers')
    const file = await site.backUp()
    await site.cli.ok('keys rotate --retire-now --yes')
    await site.api('DELETE', `${CORE}/secrets/kubejoin-ca`)
    await site.install()
    const userData = await site.cli.out('user-data workers')

    expect((await site.restore(file)).warnings.join()).toContain('CA was changed after the backup, and stays')

    expect(await site.ask(pass)).toBe('invalid_pass')
    expect(await site.cli.out('user-data workers')).toBe(userData)
  })

  test('of a later backup over an earlier one brings the later decisions, and the key that a deleted grant needs', async () => {
    const [revoked, rotatedOut] = [await site.grant('revoked'), await site.grant('rotated')]
    const earlier = await site.backUp()
    for (const command of ['grant revoke revoked --yes', 'keys rotate', 'grant rotate rotated'])
      await site.cli.ok(command)
    const [rotated, later] = [await site.passOf('rotated'), await site.backUp()]
    await site.loseEverything()
    await site.restore(earlier)
    expect(await site.ask(revoked)).toBe('token')

    expect(changesOf(await site.restore(later))).toEqual({ revoked: 'stricter', rotated: 'passes' })
    expect([await site.ask(revoked), await site.ask(rotatedOut), await site.ask(rotated)]).toEqual([
      'grant_revoked',
      'invalid_pass',
      'token',
    ])

    for (const command of ['grant delete rotated --yes', 'keys rotate', 'keys rotate']) await site.cli.ok(command)
    await site.restore(later)
    expect(await site.ask(rotated)).toBe('token')
  })

  test('brings back keys that alone were lost', async () => {
    const pass = await site.grant('workers')
    const file = await site.backUp()
    await site.api('DELETE', `${CORE}/secrets/kubejoin-state`)
    expect(await site.cli.refused(`backup --file ${file}`)).toContain('kubejoin restore')
    await site.restore(file)
    await site.join(pass, 'w1')
  })

  test("is refused where it would end another installation's user-data, unless told to", async () => {
    const pass = await site.grant('workers')
    const file = await site.backUp()
    await other.startAfresh()
    const theirs = await other.grant('workers')
    await other.join(theirs, 'theirs')
    const before = await other.versions()

    expect(await other.cli.refused(`restore --file ${file} --yes`)).toMatch(/other keys.*theirs.*--replace-keys/)
    expect(await other.cli.refused(`backup --file ${file}`)).toContain('not written over')
    expect(await other.versions()).toEqual(before)

    await other.restore(file, '--replace-keys')
    expect([await other.ask(pass), await other.ask(theirs)]).toEqual(['token', 'invalid_pass'])
  })

  test('that is cut off at any kind of write lets no machine in, and can be run again', async () => {
    const passes = await busyCluster()
    const backup = await readBackup(await site.backUp())
    await site.loseEverything()
    await site.install('--url https://192.0.2.2:8443')
    const cutAt = new Set()
    for (let finished = false; !finished; ) {
      let isCut = false
      const fetch = async (url, init) => {
        const path = url.slice(rig.plane.server.length).split('?')[0]
        const kind = /^\/api(s\/(kubejoin.internal|coordination.k8s.io))?\/v1\w*\/namespaces\/kubejoin\/(\w+)/.exec(
          path,
        )?.[3]
        const name =
          kind === 'secrets' ? path : kind === 'leases' && JSON.parse(init.body ?? '{}').metadata?.name?.slice(0, 4)
        const write = `${init.method} ${kind} ${name} ${path.endsWith('/status')}`
        if (!isCut && kind && kind !== 'events' && init.method !== 'GET' && !cutAt.has(write))
          isCut = Boolean(cutAt.add(write))
        if (isCut) throw new Error('cut off')
        return rig.send(url, init)
      }
      const headers = () => ({ authorization: `Bearer ${rig.plane.adminToken}` })
      const ctx = await contextIn(
        createCluster({ name: 'lab', connection: { server: rig.plane.server, fetch, headers }, identity: 'caller' }),
      )
      const plan = await planRestore(ctx, backup, {}, () => {})
      finished = await restore(ctx, plan, () => {}).then(
        () => !isCut,
        (error) => (isCut ? false : Promise.reject(error)),
      )
      await site.restart()
      expect(await site.ask(passes.capped)).not.toBe('token')
    }
    expect(cutAt.size).toBeGreaterThan(10)

    await site.cli.ok('thaw')
    await expectDecisions(site, passes)
    expect(await placesLeft(site, passes.capped)).toBe(1)
    expect(await settingsOf(site)).toMatchObject({
      url: 'https://192.0.2.2:8443',
      earlierUrls: expect.stringContaining('192.0.2.1'),
    })
  }, 600_000)

  test('of a damaged file writes nothing', async () => {
    await site.grant('workers')
    const file = await site.backUp()
    writeFileSync(file, readFileSync(file, 'utf8').replace('"workers"', '"wirkers"'))
    await site.loseEverything()
    const before = await site.versions()
    expect(await site.cli.refused(`restore --file ${file} --yes`)).toMatch(/damaged.*Nothing was changed/)
    expect(await site.versions()).toEqual(before)
  })
})

describe('a grant that was applied from Git again', () => {
  test('gets its passes, revocation and machines back, and keeps its spec', async () => {
    const spec = { expiresAt: inDays(9), maxNodes: 2 }
    const passes: any = {}
    for (const name of ['workers', 'revoked', 'guarded', 'promoted']) {
      await site.applyFromGit(name, spec)
      passes[name] = await site.passOf(name)
    }
    await site.cli.ok('grant edit guarded --allowed-source 198.51.100.0/24')
    await site.cli.ok('grant revoke revoked --yes')
    await site.join(passes.workers, 'w1')
    const file = await site.backUp()
    await site.loseEverything()
    await site.install()
    const later = { ...spec, expiresAt: inDays(20), labels: { pool: 'new' } }
    for (const name of ['workers', 'revoked', 'guarded']) await site.applyFromGit(name, later)
    await site.applyFromGit('promoted', { ...spec, role: 'control-plane' })
    // The new service has swept, and so has made a record for w1 from its label.
    await site.service.sweep()
    await site.passOf('workers')

    const report = await site.restore(file)
    await site.applyFromGit('workers', later)

    expect(changesOf(report)).toEqual({ workers: 'passes', revoked: 'passes', guarded: 'passes', promoted: 'left' })
    expect(await site.states()).toMatchObject({ workers: 'active', revoked: 'revoked', guarded: 'paused' })
    expect(await specOf('workers')).toEqual(later)
    expect((await rig.list(`${OURS}/nodejoins`)).map(({ spec }) => spec.passId)).toEqual([
      decodeJwt(passes.workers).jti,
    ])
    expect(await placesLeft(site, passes.workers)).toBe(1)
    expect([await site.ask(passes.revoked), await site.ask(passes.guarded), await site.ask(passes.promoted)]).toEqual([
      'grant_revoked',
      'grant_paused',
      'grant_revoked',
    ])
  })

  test('does not revive a pass by itself, whatever its manifest says, even after a restore', async () => {
    const pass = await site.grant('workers')
    const file = await site.backUp()
    await site.loseEverything()
    await site.restore(file)
    const path = `${OURS}/joingrants`
    const { metadata, ...saved } = await site.api('GET', `${path}/workers`)
    await site.api('DELETE', `${path}/workers`)

    await site.api('POST', path, { ...saved, metadata: { name: 'workers', uid: metadata.uid } })
    await site.api('PATCH', `${path}/workers`, { status: saved.status })
    expect(await site.ask(pass)).toBe('grant_revoked')
    expect(decodeJwt(await site.passOf('workers')).gid).not.toBe(decodeJwt(pass).gid)
  })
})

describe('objects that another tool has saved and made again', () => {
  const save = async () =>
    Object.fromEntries(await Promise.all(STORED.map(async (path) => [path, await rig.list(path)])))
  const withoutIds = ({ metadata: { name, labels, annotations }, ...object }) => ({
    ...object,
    metadata: { name, labels, annotations },
  })

  /** Velero drops the uid, labels what it restores, and writes the status afterwards only if it is asked to. */
  const asVelero = (withStatus: boolean) => async (objects) => {
    for (const [path, items] of Object.entries<any[]>(objects))
      for (const { status, ...object } of items.map(withoutIds) as any[]) {
        object.metadata.labels = { ...object.metadata.labels, 'velero.io/restore-name': 'r1' }
        const { body } = await rig.plane.api('POST', path, object)
        if (withStatus && path.endsWith('grants'))
          await site.api('PUT', `${path}/${body.metadata.name}/status`, { ...body, status })
      }
  }
  async function asKubectl(objects) {
    const kinds = {
      leases: { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' },
      secrets: { apiVersion: 'v1', kind: 'Secret' },
    }
    const items = Object.entries<any[]>(objects).flatMap(([path, all]) =>
      all.map((object) => ({ ...kinds[path.split('/').at(-1)], ...withoutIds(object) })),
    )
    await rig.plane.kubectl(['-n', 'kubejoin', 'apply', '-f', '-'], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    })
  }

  test.each([
    ['kubectl apply', asKubectl],
    ['Velero', asVelero(false)],
    ['Velero with statuses', asVelero(true)],
  ])('as %s does, revive no revoked grant, and the doctor says how to get the passes back', async (_, putBack) => {
    const [workers, revoked, leaked] = [
      await site.grant('workers', '--max-nodes 2'),
      await site.grant('revoked'),
      await site.grant('leaked'),
    ]
    await site.join(workers, 'w1')
    const file = await site.backUp()
    await site.cli.ok('grant revoke revoked --yes')
    await site.cli.ok('grant rotate leaked')
    const unsaved = await site.grant('unsaved')
    const objects = await save()
    for (const path of STORED) await site.api('DELETE', path)
    await putBack(objects)
    await site.restart()

    expect(await site.states()).toEqual({ workers: 'copied', revoked: 'revoked', leaked: 'copied', unsaved: 'copied' })
    expect(await site.cli.refused('user-data revoked')).toContain('revoked')
    expect(await site.cli.refused('grant rotate revoked')).toContain('revoked')
    expect(await site.cli.refused('user-data workers')).toContain('kubejoin restore')
    expect(await site.cli.refused(`backup --file ${file}`)).toContain('passes that this cluster has lost')
    expect(await site.ask(workers)).toBe('grant_invalid')
    expect(await site.findings('grants')).toContainEqual({
      check: 'grants',
      status: 'failed',
      detail: expect.stringMatching(/"workers".*none of its passes work/),
      fix: expect.stringMatching(/kubejoin restore --file.*kubejoin grant rotate workers/),
    })

    await site.restore(file)
    await site.cli.ok('grant rotate unsaved')

    expect(await site.states()).toMatchObject({ workers: 'active', revoked: 'revoked', unsaved: 'active' })
    expect(await placesLeft(site, workers)).toBe(1)
    expect([await site.ask(revoked), await site.ask(unsaved), await site.ask(await site.passOf('unsaved'))]).toEqual([
      'grant_revoked',
      'grant_revoked',
      'token',
    ])
    expect(await site.ask(leaked)).not.toBe('token')
  })

  test.each([
    ['kubectl apply', asKubectl, 'revoked'],
    ['Velero', asVelero(false), 'copied'],
  ])('as %s does, are known for copies if an earlier release stored them', async (_, putBack, revoked) => {
    const path = `${OURS}/joingrants`
    await putBack({ [path]: readRecording('v2.json').objects[path] })
    expect(await site.states()).toMatchObject({ workers: 'copied', revoked })
  })

  test('are new grants under another name', async () => {
    await site.grant('pattern')
    await site.cli.ok('grant revoke pattern --yes')
    const [saved] = await rig.list(`${OURS}/joingrants`)
    await asKubectl({ grants: [{ ...saved, metadata: { ...saved.metadata, name: 'new' } }] })
    await site.join(await site.passOf('new'), 'w1')
  })
})

describe('a backup', () => {
  test('is private, also over a file that was not, and can be piped', async () => {
    const pass = await site.grant('workers')
    const file = join(rig.plane.dir, 'open.json')
    writeFileSync(file, '')
    chmodSync(file, 0o644)
    await site.cli.ok(`backup --file ${file}`)
    await site.cli.ok(`backup --file ${file}`)
    expect(statSync(file).mode & 0o777).toBe(0o600)

    await emptyOther()
    const pipe = '"$0" "$1" backup --kubeconfig "$2" --file - | "$0" "$1" restore --kubeconfig "$3" --file - --yes'
    const piped = await attempt('sh', [
      '-c',
      pipe,
      process.execPath,
      CLI,
      rig.plane.kubeconfig,
      otherRig.plane.kubeconfig,
    ])
    expect(piped.status, piped.stderr).toBe(0)
    expect(await other.passOf('workers')).toBe(pass)
  })

  test("holds grants' Secrets only when asked, and a restore does not write over one", async () => {
    const secrets = '/api/v1/namespaces/kubejoin-secrets/secrets'
    onTestFinished(() => site.api('DELETE', secrets))
    for (const name of ['lost', 'changed', 'unused'])
      await site.api('POST', secrets, { metadata: { name }, stringData: { key: `old ${name}` } })
    const files = ['lost', 'changed'].map((name) => ({
      path: `/etc/${name}`,
      contentFrom: { secretKeyRef: { name, key: 'key' } },
    }))
    await site.applyFromGit('workers', { expiresAt: inDays(9), files })
    const [without, whole] = [await site.backUp(), await site.backUp('--with-secrets')]
    expect(readFileSync(without, 'utf8')).not.toContain(btoa('old lost'))
    expect(readFileSync(whole, 'utf8')).not.toContain(btoa('old unused'))
    await site.api('DELETE', `${secrets}/lost`)
    await site.api('PATCH', `${secrets}/changed`, { stringData: { key: 'new' } })

    expect(await site.cli.out(`restore --file ${without} --dry-run`)).toMatch(/neither the backup nor.*lost/)
    await site.restore(whole)
    expect((await rig.list(secrets)).map(({ data }) => atob(data.key))).toEqual(['new', 'old lost', 'old unused'])
  })

  test('is what the doctor compares keys and passes with', async () => {
    const finding = async () =>
      (await site.findings('backup')).map(({ status, detail }) => `${status}: ${detail}`).join()
    const pass = await site.grant('workers')
    rig.clock.ahead = 2 * 86_400_000
    expect(await finding()).toMatch(/^warning: There is no backup/)
    rig.clock.ahead = 0
    const file = await site.backUp()
    await site.join(pass, 'w1')
    await site.cli.ok('grant edit workers --label a=b')
    expect(await finding()).toMatch(/^ok/)
    await site.cli.ok('keys rotate')
    await site.cli.ok('grant rotate workers --overlap 1d')
    await site.cli.refused('backup --file /no/such/folder/backup.json')
    expect(await finding()).toMatch(/^warning: .*: the signing keys, grants' passes\.$/)
    await site.loseEverything()
    await site.restore(file)
    expect(await finding()).toMatch(/^ok/)
  })

  test('either saves or leaves out on purpose every object that kubejoin has stored', async () => {
    await busyCluster()
    await site.cli.ok('token create')
    await site.service.sweep()
    const kinds = (await rig.plane.kubectl(['api-resources', '--namespaced', '--verbs=list', '-o', 'name']))
      .trim()
      .split('\n')
    const { items } = JSON.parse(await rig.plane.kubectl(['get', kinds.join(), '--all-namespaces', '-o', 'json']))
    const isStored = ({ metadata: { namespace, name, labels = {} } }) =>
      !labels['kubejoin.internal/installed'] &&
      (namespace === 'kubejoin'
        ? !['default', 'kube-root-ca.crt'].includes(name)
        : labels['app.kubernetes.io/managed-by'] === 'kubejoin')
    const fates = items
      .filter(isStored)
      .map(({ kind, metadata }) => `${fateOf(kind, metadata.name)} ${kind} ${metadata.name}`)
    expect(fates).toEqual(expect.arrayContaining(['saved Secret kubejoin-state', 'left out Lease name-w1']))
    expect(fates.filter((fate) => fate.startsWith('undecided'))).toEqual([])
  })
})

async function expectRecordedDecisions({ ask, join }: typeof site, passes) {
  expect([await ask(passes.revoked), await ask(passes.spent), await ask(passes.workers, 'evicted')]).toEqual([
    'grant_revoked',
    'grant_full',
    'node_evicted',
  ])
  await join(passes.workers, 'new')
}

test.each(RECORDINGS)('the passes of what was stored as %s join after each kind of restore', async (recording) => {
  const { objects, passes } = readRecording(recording)
  await storeRecorded(rig.plane, objects)
  const file = await site.backUp()

  await site.api('DELETE', `${OURS}/joingrants`)
  await site.restore(file)
  await expectRecordedDecisions(site, passes)
  await rig.reset()
  await site.loseEverything()
  await site.restore(file)
  await expectRecordedDecisions(site, passes)
  await emptyOther()
  await other.restore(file)
  await expectRecordedDecisions(other, passes)
})

// Each of these is a backup of what was stored as the recording v2.json.
test.each(readdirSync(FIXTURES))('the backup %s opens whole', async (name) => {
  await site.loseEverything()
  await site.restore(FIXTURES + name)
  await expectRecordedDecisions(site, readRecording('v2.json').passes)
  const { grants, machines } = JSON.parse(readFileSync(FIXTURES + name, 'utf8'))
  const specs = (objects) => objects.map(({ spec }) => spec)
  expect(specs(await rig.list(`${OURS}/joingrants`))).toEqual(specs(grants))
  expect(specs(await rig.list(`${OURS}/joinmachines`))).toEqual(specs(machines))
})
