// Kubernetes 1.29, the last without admission policies, and with an RSA CA.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { caCertHashes } from '../../../src/lib/certificates.ts'
import { commandLine } from '../../lab/command-line.ts'
import { simulatedMachine, startControlPlane, startKubejoin, waitFor } from '../../lab/index.ts'

let plane
let service
let cli: ReturnType<typeof commandLine>
beforeAll(async () => {
  plane = await startControlPlane({ version: '1.29', keys: 'rsa' })
  cli = commandLine({ KUBECONFIG: plane.kubeconfig })
})
afterAll(async () => {
  await service?.stop()
  await plane?.stop()
})

async function kubeadmHashes(bundle: string) {
  const config = parse(readFileSync(plane.kubeconfig, 'utf8'))
  config.clusters[0].cluster['certificate-authority-data'] = btoa(bundle)
  const path = join(plane.dir, 'bundle.conf')
  writeFileSync(path, stringify(config))
  return (await plane.kubeadm(['token', 'create', '--print-join-command', '--kubeconfig', path])).match(/sha256:\w+/g)
}

test('install refuses, names the risk and both ways on, and makes nothing', async () => {
  expect(await cli.refused('install --url https://192.0.2.5:8443')).toMatch(
    /v1\.29.* amounts to cluster-admin.* Upgrade to 1\.30.* --allow-unconfined/,
  )
  expect(await plane.kubectl(['get', 'namespaces,crds,clusterroles', '-o', 'name'])).not.toContain('kubejoin')
})

test('with --allow-unconfined a machine joins, pinned, and every install repeats the warning', async () => {
  service = await startKubejoin(plane, { installFlags: ['--allow-unconfined'] })
  const { stdout, stderr } = await cli.ok('install --allow-unconfined -o json')
  expect(JSON.parse(stdout).confined).toBe(false)
  expect(stderr).toContain('amounts to cluster-admin')
  await cli.ok('grant create old --require-pinned')
  const pass = (await cli.out('user-data old --format pass')).trim()
  await simulatedMachine({ service: service.api, server: plane.server, pass, name: 'w1' }).join()
  expect((await cli.json('join show w1')).state).toBe('joined')
})

test('an install that has not recorded the flag, as those of 0.1.0 have not, serves nobody until it is repeated', async () => {
  await plane.api('PATCH', '/api/v1/namespaces/kubejoin/configmaps/kubejoin', { data: { allowUnconfined: null } })
  await service.stop()
  const ready = service.serve()
  await waitFor('the refusal', async () =>
    (await service.api('GET', '/readyz')).body.detail.includes('--allow-unconfined'),
  )
  await cli.ok('install --allow-unconfined')
  await ready
  expect((await service.api('GET', '/readyz')).status).toBe(200)
})

test('the printed manifests apply only with --allow-unconfined', async () => {
  const apply = async (flags: string) =>
    plane.kubectl(['apply', '--dry-run=server', '-f', '-'], {
      input: await cli.out(`install --url ${service.url} --print ${flags}`),
    })
  await expect(apply('')).rejects.toThrow('ValidatingAdmissionPolicy')
  await apply('--allow-unconfined')
})

test("the hashes of an RSA CA, alone and in a bundle, are kubeadm's", async () => {
  expect((await cli.json('token create')).caCertHashes).toEqual(await kubeadmHashes(plane.ca))
  const bundle = plane.ca + readFileSync('test/vectors/ca-chain.pem', 'utf8')
  expect(caCertHashes(bundle)).toHaveLength(4)
  expect(caCertHashes(bundle)).toEqual(await kubeadmHashes(bundle))
})

test('uninstall does without the policies too', async () => {
  await service.stop()
  await cli.ok('uninstall --yes')
  expect(await plane.kubectl(['get', 'namespaces,crds,clusterroles', '-o', 'name'])).not.toContain('kubejoin')
})
