// Installing the package as a user would. Its dependencies come from the registry that npm is set up for, or from its cache.
import { cpSync, existsSync, mkdtempSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join, relative } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import manifest from '../../../package.json' with { type: 'json' }
import {
  findProgram,
  freePort,
  jsonApi,
  run,
  simulatedMachine,
  startDaemon,
  succeeded,
  waitFor,
} from '../../lab/index.ts'
import { isolated, ROOT } from '../runtimes/deploy.ts'

export const scratch = () => mkdtempSync(join(tmpdir(), 'package-'))

export const nodeOf = (major: number) =>
  findProgram({ name: 'node', conda: `nodejs=${major}`, version: { matches: new RegExp(`^v${major}\\.`) } })

/** A shell with this Node first on its PATH, and nothing of the checkout or of the npm that runs the tests. */
export function shellWith(node: string, prefix = scratch()) {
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

export async function pack() {
  const repository = await commitWorkingTree()
  symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'))
  const packed = await run('npm', ['pack', '--silent'], { cwd: repository, env: shellWith(await nodeOf(24)) })
  return { repository, tarball: join(repository, packed.trim()) }
}

export async function install(from: string, major: number) {
  const prefix = scratch()
  const env = shellWith(await nodeOf(major), prefix)
  await run('npm', ['install', '--global', from], { cwd: scratch(), env })
  return { prefix, env, major }
}

/** Installs, serves and joins a node with nothing but `command`. */
export async function expectJoin(plane, [program, ...first]: string[], shell, name: string) {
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

/** The command runs a join, and the package holds the chart, the module and its bundle, and no sources. */
export async function expectWhole(plane, { prefix, env, major }) {
  expect(await run('node', ['--version'], { env })).toMatch(`v${major}.`)
  expect(await run('kubejoin', ['--version'], { env })).toBe(`${manifest.version}\n`)
  await expectJoin(plane, ['kubejoin'], env, `node-${major}`)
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
}
