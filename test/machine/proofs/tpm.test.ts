// swtpm is the chip, and the machine runs Debian's tpm2-tools.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { sha256Hex } from '../../../src/lib/certificates.ts'
import { boot, startControlPlane, startKubejoin, waitFor, waitForReady } from '../../lab/index.ts'
import { newTpmMaker } from '../../platforms/tpm.ts'
import { leaveCluster } from '../host/site.ts'
import { newTpm, TCTI, toolsRepository } from './swtpm.ts'

let plane, kubejoin, machine, first, second, plugged, firstKey
beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane)
  first = await newTpm()
  second = await newTpm()
})
afterAll(async () => {
  for (const part of [machine, plugged, kubejoin, plane]) await part?.stop()
})

async function plugIn(tpm) {
  await plugged?.stop()
  plugged = tpm.plugIn()
}
const withTools = (script: string) => machine.run(`set -e; cd /root; export TPM2TOOLS_TCTI=${TCTI}; ${script}`)
const readKey = async () =>
  Buffer.from(
    await withTools('tpm2_createek -G rsa -c ek.ctx -f der -u ek.der; tpm2_flushcontext -t; base64 ek.der'),
    'base64',
  )
const json = async (...args) => JSON.parse(await kubejoin.cli([...args, '-o', 'json']))
const runStub = async (grant) =>
  machine.exec('sh 2>&1', { input: await kubejoin.cli(['user-data', grant, '--format', 'sh']) })

test('a machine installs tpm2-tools, proves its key, and joins once an admin accepts it', async () => {
  await plugIn(first)
  await kubejoin.cli([
    'grant',
    'create',
    'metal',
    '--tpm',
    '--tpm-tcti',
    TCTI,
    '--approval',
    'unlisted',
    '--wait-for',
    '5m',
  ])
  machine = await boot({
    name: 'r1',
    userData: await kubejoin.cli(['user-data', 'metal']),
    files: await toolsRepository(),
  })
  const printedCode = async () => /--code (\w{4}-\w{4})|(step \S+ failed.*)/s.exec(await machine.output())
  const [, code, failure] = await waitFor('the code', printedCode, { timeout: 300_000 })
  expect(failure).toBeUndefined()

  await kubejoin.cli(['join', 'approve', 'r1', '--code', code])

  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
  await waitForReady(plane, 'r1')
  expect(await machine.output()).toContain('installing tpm2-tools')
  firstKey = await readKey()
  expect((await json('machine', 'list')).items).toMatchObject([
    { nodeName: 'r1', state: 'joined', tpmKey: `sha256:${sha256Hex(firstKey)}` },
  ])
})

test("a second TPM that offers the first one's key gets nothing", async () => {
  await leaveCluster(machine)
  await plugIn(second)
  const before = await plane.kubectl(['get', 'node', 'r1', '-o', 'jsonpath={.metadata.uid}'])
  await machine.write({
    '/root/first.der': firstKey,
    '/usr/local/sbin/tpm2_readpublic': '#!/bin/sh\n/usr/bin/tpm2_readpublic "$@" && cp /root/first.der ek.der\n',
  })

  const outcome = await runStub('metal')

  await machine.run('rm /usr/local/sbin/tpm2_readpublic')
  expect(outcome).toMatchObject({ status: 1, stdout: expect.stringContaining('this TPM cannot open a challenge') })
  expect((await json('join', 'list')).items.filter(({ token }) => token)).toHaveLength(1)
  expect(await plane.kubectl(['get', 'node', 'r1', '-o', 'jsonpath={.metadata.uid}'])).toBe(before)
})

test("the endorsement certificate in a TPM's memory is read with its issuers, and counts if the grant names their CA", async () => {
  await leaveCluster(machine)
  const maker = await newTpmMaker()
  const onChip = await newTpmMaker('On the chip', maker)
  const attributes = 'ppwrite|writedefine|ppread|ownerread|authread|no_da|platformcreate'
  for (const [index, der] of [
    ['0x1c00002', await onChip.certify(await readKey())],
    ['0x1c00100', onChip.der],
  ]) {
    await machine.write({ '/root/nv': Buffer.concat([der, Buffer.alloc(64, 0xff)]) })
    await withTools(
      `tpm2_nvdefine ${index} -C p -s ${der.length + 64} -a '${attributes}'; tpm2_nvwrite ${index} -C p -i nv`,
    )
  }
  writeFileSync(join(plane.dir, 'maker.pem'), maker.pem)
  const flags = ['--tpm-ca', join(plane.dir, 'maker.pem'), '--tpm-tcti', TCTI, '--node-name', 'certified']
  await kubejoin.cli(['grant', 'create', 'certified', ...flags, '--pre-join', 'echo admitted; false'])

  expect((await runStub('certified')).stdout).toContain('preJoin command 1 exited')
})

test('re-imaged with the first TPM, the machine takes its name back with no admin', async () => {
  await leaveCluster(machine)
  await plugIn(first)
  await machine.run('hostname localhost')

  expect((await runStub('metal')).stdout).toContain('Node r1 has joined')

  const holders = (await json('join', 'list', '--node', 'r1')).items.filter(({ nodeUid }) => nodeUid)
  expect(holders.map(({ trusted }) => trusted).sort()).toEqual([false, true])
})
