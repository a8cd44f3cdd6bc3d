// Follows the recipe in docs/grants.md with OpenTofu and the real providers, against moto and a real cluster.
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { openModule, startAws } from '../../cluster/deploy/tofu.ts'
import { jsonApi, simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'
import { PROVIDERS } from './pool.needs.ts'

test('one apply makes a grant and a launch template whose user-data joins a machine', async () => {
  const [aws, plane] = [await startAws(), await startControlPlane()]
  const kubejoin = await startKubejoin(plane)
  onTestFinished(async () => void (await Promise.all([kubejoin.stop(), aws.stop(), plane.stop()])))
  const { cwd, tofu, init, set } = (await openModule(aws, plane.kubeconfig, {}, PROVIDERS)).at('../pool')
  cpSync('infra/pool', cwd, { recursive: true })
  const context = (await plane.kubectl(['config', 'current-context'])).trim()
  const [variables] = examplesOf('grants', 'A grant and its launch template in one apply', 'hcl')
  writeFileSync(join(cwd, 'terraform.tfvars'), variables)
  set({ context, kubeconfig: plane.kubeconfig, max_size: 10 })
  async function applied() {
    await tofu('apply', '-auto-approve')
    const { resources } = JSON.parse(readFileSync(join(cwd, 'terraform.tfstate'), 'utf8'))
    const { user_data, latest_version } = resources.find(({ type }) => type === 'aws_launch_template').instances[0]
      .attributes
    return { userData: atob(user_data), version: latest_version }
  }

  await init()
  expect(await tofu('fmt', '-check', '-diff')).toBe('')
  const first = await applied()
  expect(first).toEqual({ userData: await kubejoin.cli(['user-data', 'workers']), version: 1 })
  const [pass] = /eyJ[\w-]+\.[\w-]+\.[\w-]+/.exec(first.userData)
  await simulatedMachine({ service: jsonApi(kubejoin.url, kubejoin.ca), server: plane.server, pass, name: 'w1' }).join()
  expect(await tofu('plan')).toContain('No changes.')
  expect(JSON.parse(await tofu('output', '-json', 'autoscaler_tags'))).toMatchObject({
    'k8s.io/cluster-autoscaler/node-template/label/pool': 'general',
  })
  expect((await kubejoin.attempt(['doctor'])).stdout).toContain('leaves no room for a replacement')

  await kubejoin.cli(['grant', 'rotate', 'workers'])
  expect(await applied()).toEqual({ userData: await kubejoin.cli(['user-data', 'workers']), version: 2 })
  await tofu('destroy', '-auto-approve')
  expect(await succeeded(plane.api('GET', '/apis/kubejoin.internal/v1alpha1/joingrants'))).toMatchObject({ items: [] })
})
