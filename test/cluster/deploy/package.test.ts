import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { startCloudflare } from '../../clouds/cloudflare.ts'
import { run, startControlPlane } from '../../lab/index.ts'
import { byName, isolated, ROOT } from '../runtimes/deploy.ts'
import { expectWhole, install, nodeOf, pack, scratch } from './package.ts'

let plane, tarball

beforeAll(async () => {
  ;({ tarball } = await pack())
  plane = await startControlPlane()
})
afterAll(() => plane?.stop())

test("the checkout's packages cannot stand in for one that an install lacks", async () => {
  await expect(
    run(await nodeOf(24), ['--input-type=module', '--eval', "import 'zod'"], { cwd: scratch() }),
  ).rejects.toThrow()
})

describe.each([20, 24])('installed from a tarball on Node %i', (major) => {
  let env, prefix

  beforeAll(async () => {
    ;({ env, prefix } = await install(tarball, major))
  })

  test('the package is whole', () => expectWhole(plane, { env, prefix, major }))

  if (major === 20)
    test('it deploys to Cloudflare with the SDK that is built into it', async () => {
      const cloud = await startCloudflare([], plane.ca)
      onTestFinished(cloud.stop)
      const trust = { NODE_EXTRA_CA_CERTS: join(plane.dir, 'pki/ca.crt') }
      const options = {
        cwd: scratch(),
        env: { ...isolated(), ...env, ...cloud.env, ...trust, KUBECONFIG: plane.kubeconfig },
      }
      const flags = ['--api-server', byName(plane), '--url-ca', cloud.edge.caFile]
      expect(await run('kubejoin', ['deploy', 'cloudflare', ...flags], options)).toContain('kubejoin is ready.')
      expect(await run('kubejoin', ['deploy', 'aws', '--dry-run'], options)).toContain('AWS::Lambda::Url')
      await run('kubejoin', ['deploy', 'cloudflare', '--destroy', '--yes'], options)
    })

  test.each(['--version', '--help'])("%s takes under 3 times bare Node's start-up", async (flag) => {
    // The best of many turns, taken in alternation, as a busy machine only ever adds time.
    const best = { node: Infinity, kubejoin: Infinity }
    async function ratio() {
      for (let turn = 0; turn < 10; turn++)
        for (const [program, ...args] of [
          ['node', '--eval', ''],
          ['kubejoin', flag],
        ]) {
          const start = performance.now()
          await run(program, args, { env })
          best[program] = Math.min(best[program], performance.now() - start)
        }
      return best.kubejoin / best.node
    }
    await expect.poll(ratio, { timeout: 120_000 }).toBeLessThan(3)
  })

  test('a strict TypeScript program that imports createApp compiles and runs', async () => {
    // Here the global packages are found as a project's own would be.
    const cwd = join(prefix, 'lib')
    copyFileSync(new URL('own-server.mts', import.meta.url), join(cwd, 'own-server.mts'))
    const flags = ['--strict', '--module', 'nodenext', '--target', 'es2023', '--skipLibCheck', 'false']
    await run(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), ...flags, 'own-server.mts'], { cwd })
    const options = { cwd, env: { ...isolated(), ...env, KUBECONFIG: plane.kubeconfig } }
    await run('kubejoin', ['install', '--url', 'https://join.example.com'], options)
    const printed = await run('node', ['own-server.mjs'], options)
    expect(JSON.parse(printed)).toEqual({ ready: 200, code: 'invalid_pass', problem: 'function' })
  })
})
