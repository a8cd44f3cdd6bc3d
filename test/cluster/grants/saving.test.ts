// What a save says that it changed, and whose checks it may loosen.
import { mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { codeOf, inDays, OURS, unique, useRig } from '../rig.ts'

const rig = useRig()
const expiresAt = `${inDays(365).slice(0, 19)}Z`
let cli
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})

const manifestOf = (name: string, spec = {}) => ({
  apiVersion: 'kubejoin.internal/v1alpha1',
  kind: 'JoinGrant',
  metadata: { name },
  spec: { expiresAt, ...spec },
})

/** The command that applies these specs from a file in a new directory, as a job of CI does. */
function applying(specs: Record<string, object>, fileName = 'grants.json') {
  const path = join(mkdtempSync(join(rig.plane.dir, 'checkout-')), fileName)
  writeFileSync(path, JSON.stringify(Object.entries(specs).map(([name, spec]) => manifestOf(name, spec))))
  return `grant apply -f ${path}`
}
async function applied(spec = {}) {
  const name = unique('g')
  await cli.ok(applying({ [name]: spec }))
  return name
}
const stored = async (name: string) => (await succeeded(rig.plane.api('GET', `${OURS}/joingrants/${name}`))).spec
const kubectlPatch = (name: string, spec) => succeeded(rig.plane.api('PATCH', `${OURS}/joingrants/${name}`, { spec }))

test('an edit of a field that another tool applies says so, and an edit of any other field does not', async () => {
  const name = unique('g')
  const apply = (spec = {}) =>
    rig.plane.kubectl(['-n', 'kubejoin', 'apply', '--server-side', '--field-manager=Terraform', '-f', '-'], {
      input: JSON.stringify(manifestOf(name, spec)),
    })
  await apply()
  expect((await cli.ok(`grant edit ${name} --max-nodes 3`)).stderr).not.toContain('Terraform')
  expect((await cli.ok(`grant edit ${name} --ttl 30d`)).stderr).toContain('Terraform applies expiresAt')
  await expect(apply()).rejects.toThrow(/conflict/)
  await apply({ expiresAt: (await stored(name)).expiresAt })
})

test('after a leak the old file is refused and the old pass stays out, until the file is forced', async () => {
  const name = await applied()
  const pass = await rig.passOf(name)
  const ask = async () => (await rig.service.machine(pass).requestToken()).status
  await cli.ok(`grant edit ${name} --approval manual --allowed-source 198.51.100.0/24 --max-nodes 2`)

  for (const flag of ['', '--dry-run'])
    expect(await cli.refused(`${applying({ [name]: {} })} ${flag}`)).toMatch(
      /Nothing was applied.*maxNodes.*allowedSources.*approval, set by kubernetes-.*grant edit.*--force/,
    )
  expect(await ask()).toBe(403)

  expect(await cli.out(`${applying({ [name]: {} })} --force`)).toContain('- approval: manual (loosens a check)')
  expect(await ask()).toBe(200)
})

test.each([
  ['singleUse', {}, '--single-use'],
  ['requirePinned', { requirePinned: false }, '--require-pinned'],
  ['inventory', {}, '--inventory'],
  ['proof', {}, '--tpm'],
  ['proof', { proof: { gcp: { projects: ['one-1', 'two-2'] } } }, '--gcp-project two-2-'],
  ['nodeNamePattern', { nodeNamePattern: 'w*' }, '--node-name-pattern w-?'],
  ['nodeName', { nodeNamePattern: 'w*' }, '--node-name w1'],
  ['maxNodes', { maxNodes: 9 }, '--max-nodes 3'],
  ['approval', { inventory: true, approval: 'unlisted' }, '--approval manual'],
  ['expiresAt', {}, '--ttl 1d'],
  ['tokenTtl', {}, '--token-ttl 2m'],
  ['servingNames', { servingNames: ['*.example.com'] }, '--unset servingNames'],
])('a file may not undo an edit that tightened %s', async (field, spec, flags) => {
  const name = await applied(spec)
  await cli.ok(`grant edit ${name} ${flags}`)
  const tightened = await stored(name)
  expect(await cli.refused(applying({ [name]: spec }))).toContain(field)
  expect(await stored(name)).toEqual(tightened)
})

test('a file may drop and loosen its own checks, and tighten those of others', async () => {
  const name = await applied({ maxNodes: 2, approval: 'manual' })
  await cli.ok(applying({ [name]: { maxNodes: 2, approval: 'manual', singleUse: true, expiresAt: inDays(9) } }))
  await cli.ok(`grant edit ${name} --max-nodes 4 --allowed-source 192.0.2.0/24`)

  await cli.ok(applying({ [name]: { allowedSources: ['192.0.2.0/25'] } }))

  expect(await stored(name)).toEqual({ expiresAt, allowedSources: ['192.0.2.0/25'], tokenTtl: '15m', waitFor: '10m' })
})

test('a file may extend a grant that was made with flags, or that an edit has only extended', async () => {
  const name = unique('g')
  await cli.ok(`grant create ${name}`)
  await cli.ok(`grant edit ${name} --ttl 90d`)
  expect(await cli.out(applying({ [name]: {} }))).toContain(`-> ${expiresAt}`)
})

test("repeating or tightening someone else's check does not make it the file's own, but forcing does", async () => {
  const name = await applied()
  await cli.ok(`grant edit ${name} --max-nodes 5`)
  for (const maxNodes of [5, 3]) {
    await cli.ok(applying({ [name]: { maxNodes } }))
    expect(await cli.refused(applying({ [name]: {} }))).toContain('maxNodes')
  }
  await cli.ok(`${applying({ [name]: { maxNodes: 8 } })} --force`)
  await cli.ok(applying({ [name]: {} }))
})

test("the checks of another file, of kubectl and of the console's PATCH are someone else's", async () => {
  const [byFile, byKubectl, byPatch] = [await applied(), await applied({ maxNodes: 9 }), await applied()]
  await cli.ok(applying({ [byFile]: { approval: 'manual' } }, 'incident.json'))
  await kubectlPatch(byKubectl, { maxNodes: 1 })
  await cli.ok(`grant edit ${byKubectl} --description later`)
  await succeeded(rig.service.admin('PATCH', `/grants/${byPatch}`, { spec: { singleUse: true } }))

  expect(await cli.refused(applying({ [byFile]: {} }))).toContain('incident.json')
  expect(await cli.refused(applying({ [byKubectl]: { maxNodes: 9 } }))).toContain('kubectl')
  expect(await cli.refused(applying({ [byPatch]: {} }))).toContain('kubejoin-admin')
})

test('a grant with no record of who added its checks keeps them, until a file has stated them too', async () => {
  const [name, untouched] = [unique('old'), unique('old')]
  for (const one of [name, untouched]) await succeeded(rig.plane.api('POST', `${OURS}/joingrants`, manifestOf(one)))
  const shortened = { approval: 'manual', expiresAt: inDays(2) }
  await kubectlPatch(name, shortened)

  expect(await cli.refused(applying({ [name]: {} }))).toMatch(/expiresAt.*approval/)
  await cli.ok(applying({ [untouched]: { expiresAt: inDays(400) } }))
  await cli.ok(applying({ [name]: shortened }))
  await cli.ok(applying({ [name]: {} }))
})

test('a file that is refused for its last grant changes and creates none', async () => {
  const [first, fresh, last] = [await applied(), unique('g'), await applied()]
  await cli.ok(`grant edit ${last} --single-use`)
  expect(await cli.refused(applying({ [first]: { maxNodes: 1 }, [fresh]: {}, [last]: {} }))).toContain(`"${last}"`)
  expect(await stored(first)).not.toHaveProperty('maxNodes')
  expect((await rig.plane.api('GET', `${OURS}/joingrants/${fresh}`)).status).toBe(404)
})

test('an edit loosens the checks that it names, and no other unless it is forced', async () => {
  const name = await applied({ maxNodes: 2, nodeName: 'w1', proof: { tpm: { tcti: 'device:/dev/tpm0' } } })

  expect(await cli.out(`grant edit ${name} --unset maxNodes`)).toContain('- maxNodes: 2 (loosens a check)')
  await cli.ok(`grant edit ${name} --unset proof.tpm.tcti`)
  expect((await stored(name)).proof).toEqual({ tpm: {} })
  expect(await cli.refused(`grant edit ${name} --gcp-project one-1`)).toMatch(/proof.*--force/)
  expect(await cli.refused(`grant edit ${name} --node-name-pattern '*'`)).toMatch(/nodeName.*--force/)

  await cli.ok(`grant edit ${name} --unset proof --gcp-project one-1`)
  await cli.ok(`grant edit ${name} --node-name-pattern '*' --force`)
})

test("PUT may loosen its caller's own checks, but not one that a PATCH added, even while it is being saved", async () => {
  const { name } = await rig.grant({ maxNodes: 2 })
  const put = (more = {}) => rig.service.admin('PUT', `/grants/${name}`, { spec: { expiresAt }, ...more })
  expect((await put()).body.changes).toContainEqual({ field: 'maxNodes', action: 'removed', from: '2', loosens: true })

  rig.service.once('before', /^PUT .*joingrants/, () =>
    succeeded(rig.instance().admin('PATCH', `/grants/${name}`, { spec: { approval: 'manual' } })),
  )
  expect(codeOf(await put())).toBe('409 check_loosened')
  expect(await stored(name)).toHaveProperty('approval')

  await succeeded(put({ force: true }))
  expect(await stored(name)).not.toHaveProperty('approval')
})

test('a save lists each change, and shows no text that could be a secret', async () => {
  const holding = (word: string) => ({
    proxy: { url: `http://u:${word}@proxy.example.com:3128` },
    releaseMirror: `https://mirror.example.com/${word}/releases`,
    files: [{ path: '/etc/key', content: word }],
    env: [{ name: 'KEY', value: word }],
    preJoin: [word],
    postJoin: [word],
    onFailure: { command: word },
    providerId: { command: word },
    proof: { oidc: { ...OIDC, tokenCommand: word } },
  })
  const OIDC = { issuer: 'https://id.example.com', jwksUrl: 'https://id.example.com/keys', claims: { sub: ['a'] } }
  const name = await applied({ ...holding('hunter2'), packages: ['a'], labels: { old: '1' } })

  const command = applying({ [name]: { ...holding('swordfish'), packages: ['a', 'b'], labels: { new: '2' } } })
  const [preview, printed] = [await cli.out(`${command} --dry-run`), await cli.out(command)]

  expect(preview.replace(' (dry run)', '')).toBe(printed)
  for (const line of ['+ packages: b', '- labels.old: 1', '+ labels.new: 2', '~ files[/etc/key].content', '~ preJoin'])
    expect(printed).toContain(`\n  ${line}\n`)
  expect(printed).toContain('~ proxy.url')
  expect(printed + JSON.stringify(await rig.events('Changed'))).not.toMatch(/hunter2|swordfish/)
})
