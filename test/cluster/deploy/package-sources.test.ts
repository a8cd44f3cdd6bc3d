// The other ways to get kubejoin. Nearly all of them install and build it from nothing.
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { startControlPlane } from '../../lab/index.ts'
import { replayDockerfile } from './dockerfile.ts'
import { expectJoin, expectWhole, install, nodeOf, pack, shellWith } from './package.ts'
import { openModule, startAws } from './tofu.ts'

let plane, repository, tarball

beforeAll(async () => {
  ;({ repository, tarball } = await pack())
  plane = await startControlPlane()
})
afterAll(() => plane?.stop())

test.each([20, 24])('installed from a git URL on Node %i, the package is whole', async (major) => {
  await expectWhole(plane, await install(`git+${pathToFileURL(repository)}`, major))
})

test.each([
  ['a git URL', () => `git::${pathToFileURL(repository)}//infra/lambda`],
  ['the tarball', () => `${tarball}//package/infra/lambda`],
])('the OpenTofu module works straight from %s', async (_, source) => {
  const aws = await startAws()
  onTestFinished(aws.stop)
  // The registry must stay within npm's reach.
  const root = (
    await openModule(aws, plane.kubeconfig, { npm_config_prefer_offline: 'true', npm_config_noproxy: '*' })
  ).at('../own')
  mkdirSync(root.cwd)
  writeFileSync(join(root.cwd, 'main.tf'), `module "kubejoin" {\n  source = "${source()}"\n}\n`)
  await root.init()
  await root.tofu('plan', '-out=plan', '-target=module.kubejoin.aws_lambda_function.this')
  await root.tofu('apply', 'plan')
  expect(statSync(join(root.cwd, '.terraform/kubejoin.zip')).size).toBeGreaterThan(200_000)
})

test("the Dockerfile's steps leave files from which its entry point runs a join", async () => {
  const env = shellWith(await nodeOf(24))
  const { root, ENTRYPOINT, USER } = await replayDockerfile(repository, env)
  const entryPoint = JSON.parse(ENTRYPOINT).map((word) => (word.startsWith('/') ? root + word : word))

  expect(USER).toMatch(/^[1-9]\d*:/)
  expect(existsSync(join(root, 'app/node_modules/esbuild'))).toBe(false)
  await expectJoin(plane, entryPoint, env, 'image')
})
