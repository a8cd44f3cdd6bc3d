// These install the package's dependencies from the registry that npm is set up for, or from its cache.
import { copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join, relative } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import manifest from '../../../package.json' with { type: 'json' }
import { startCloudflare } from '../../clouds/cloudflare.ts'
import {
  findProgram,
  freePort,
  jsonApi,
  run,
  simulatedMachine,
  startControlPlane,
  startDaemon,
  succeeded,
  waitFor,
} from '../../lab/index.ts'
import { byName, isolated, ROOT } from '../runtimes/deploy.ts'
import { replayDockerfile } from './dockerfile.ts'
import { openModule, startAws } from './tofu.ts'

const scratch = () => mkdtempSync(join(tmpdir(), 'package-'))
const nodes = {}
let plane, repository, tarball

/** A shell with this Node first on its PATH, and nothing of the checkout or of the npm that runs the tests. */
function shellWith(node: string, prefix = scratch()) {
  const inherited = Object.keys(process.env).filter((name) =>
    /^(npm_(?!config_(registry|cache|userconfig))|NODE_(ENV|PATH|COMPILE_CACHE))/.test(name),
  )
  const outside = process.env.PATH.split(delimiter).filter((directory) => !directory.includes('node_modules'))
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: [join(prefix, 'bin'), dirname(node), ...outside].join(delimiter),
    npm_config_prefix: prefix,
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
  }
}

/** The working tree as a fresh clone would have it, so that what is tested is not an older commit. */
async function commitWorkingTree() {
  const cwd = scratch()
  const filter = (path) => !/^(\.git|node_modules|dist)$/.test(relative(ROOT, path))
  cpSync(ROOT, cwd, { recursive: true, filter })
  const env = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_DIR: undefined, GIT_INDEX_FILE: undefined }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com']
  for (const args of [['init'], ['add', '--all'], [...author, 'commit', '--message=test']])
    await run('git', args, { cwd, env })
  return cwd
}

beforeAll(async () => {
  for (const major of [20, 24])
    nodes[major] = await findProgram({
      name: 'node',
      conda: `nodejs=${major}`,
      version: { matches: new RegExp(`^v${major}\\.`) },
    })
  repository = await commitWorkingTree()
  symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'))
  const packed = await run('npm', ['pack', '--silent'], { cwd: repository, env: shellWith(nodes[24]) })
  tarball = join(repository, packed.trim())
  plane = await startControlPlane()
})
afterAll(() => plane?.stop())

/** Installs, serves and joins a node with nothing but `command`. */
async function expectJoin([program, ...first]: string[], shell, name: string) {
  const options = { cwd: scratch(), env: { ...isolated(), ...shell, KUBECONFIG: plane.kubeconfig } }
  const kubejoin = (...args) => run(program, [...first, ...args], options)
  const url = `https://127.0.0.1:${await freePort()}`
  await kubejoin('install', '--url', url, '--url-ca', 'service')
  await kubejoin('grant', 'create', name)
  const flags = ['--metrics-listen', '127.0.0.1:0']
  const daemon = startDaemon(program, [...first, 'serve', ...flags], { ...options, log: join(options.cwd, 'log') })
  onTestFinished(daemon.stop)
  const { data } = await succeeded(plane.api('GET', '/api/v1/namespaces/kubejoin/secrets/kubejoin-ca'))
  const service = jsonApi(url, atob(data['tls.crt']))
  await waitFor('the service', () => succeeded(service('GET', '/readyz')), { guard: daemon.assertRunning })
  const pass = (await kubejoin('user-data', name, '--format', 'pass')).trim()

  expect(await succeeded(service('GET', '/v1/join', undefined, { token: pass, headers: { accept: '*/*' } }))).toContain(
    'kubeadm join',
  )
  await simulatedMachine({ service, server: plane.server, pass, name }).join()
  expect(await kubejoin('join', 'list', '--grant', name)).toMatch(new RegExp(`${name}.* joined`))
}

test("the checkout's packages cannot stand in for one that an install lacks", () => {
  return expect(run(nodes[24], ['--input-type=module', '--eval', "import 'zod'"], { cwd: scratch() })).rejects.toThrow()
})

describe.each([
  ['tarball', 20],
  ['tarball', 24],
  ['git', 20],
  ['git', 24],
])('installed from a %s source on Node %i', (source, major) => {
  let env, prefix

  beforeAll(async () => {
    prefix = scratch()
    env = shellWith(nodes[major], prefix)
    const from = source === 'git' ? `git+${pathToFileURL(repository)}` : tarball
    await run('npm', ['install', '--global', from], { cwd: scratch(), env })
  })

  test('the command runs a join', async () => {
    expect(await run('node', ['--version'], { env })).toMatch(`v${major}.`)
    expect(await run('kubejoin', ['--version'], { env })).toBe(`${manifest.version}\n`)
    await expectJoin(['kubejoin'], env, `${source}-${major}`)
  })

  test('the package holds the chart, the module and its bundle, and no sources', () => {
    const has = (path) => existsSync(join(prefix, 'lib/node_modules/kubejoin', path))
    const wanted = [
      'CHANGELOG.md',
      'SECURITY.md',
      'infra/helm/kubejoin/Chart.yaml',
      'infra/lambda/function.tf',
      'dist/lambda/index.mjs',
      'dist/cloudflare/worker.js',
      'dist/types/index.d.ts',
    ]
    expect([...wanted, 'src', 'test', 'node_modules/esbuild'].filter(has)).toEqual(wanted)
  })

  if (source === 'git') return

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
  const env = shellWith(nodes[24])
  const { root, ENTRYPOINT, USER } = await replayDockerfile(repository, env)
  const entryPoint = JSON.parse(ENTRYPOINT).map((word) => (word.startsWith('/') ? root + word : word))

  expect(USER).toMatch(/^[1-9]\d*:/)
  expect(existsSync(join(root, 'app/node_modules/esbuild'))).toBe(false)
  await expectJoin(entryPoint, env, 'image')
})
