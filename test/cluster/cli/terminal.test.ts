// What a person gets at a terminal: completion in three real shells, and the log of `serve`.
import { chmodSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { quote } from 'shlex'
import { beforeAll, expect, test } from 'vitest'
import { logTo } from '../../../src/cli/io/log.ts'
import { commandLine } from '../../lab/command-line.ts'
import { CLI, findProgram, run, succeeded } from '../../lab/index.ts'
import { useRig } from '../rig.ts'

const rig = useRig()
let env: Record<string, string>
beforeAll(async () => {
  const { dir, kubeconfig } = rig.plane
  writeFileSync(join(dir, 'kubejoin'), `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(CLI)} "$@"\n`)
  chmodSync(join(dir, 'kubejoin'), 0o755)
  env = { PATH: dir + delimiter + process.env.PATH, HOME: dir, KUBECONFIG: kubeconfig, TERM: 'dumb' }
  await rig.grant({}, 'gpu')
  await rig.service.machine((await rig.grant({}, 'workers')).pass, 'rack7-a').join()
})

test.each([
  ['user-data gpu', '600'],
  ['user-data gpu -o json', '600'],
  ['token create -o json', '600'],
  ['kubeconfig', '600'],
  ['grant list', '644'],
])('"kubejoin %s > FILE" leaves a file with mode %s, so that only its owner reads a secret', async (line, mode) => {
  const script = `umask 022; rm -f printed; kubejoin ${line} >printed; stat -c %a printed`
  expect(await run('sh', ['-ec', script], { env, cwd: rig.plane.dir })).toBe(`${mode}\n`)
})

const wordsIn = (lines: string) => lines.match(/^[^\t\n]+/gm) ?? []

test.each([
  ['kubejoin gr', ['grant']],
  ['kubejoin grant ro', ['rotate']],
  ['kubejoin grant show ', ['gpu', 'workers']],
  ['kubejoin grant show gpu ', []],
  ['kubejoin grant create ', []],
  ['kubejoin grant create new --like w', ['workers']],
  ['kubejoin grant revoke --reason "a b" g', ['gpu']],
  ['kubejoin user-data gpu --format ign', ['ignition']],
  ['kubejoin join list --grant=w', ['--grant=workers']],
  ['kubejoin join list --fai', ['--failed']],
  ['kubejoin join wait ', ['rack7-a']],
  ['kubejoin node evict r', ['rack7-a']],
  ['kubejoin node readmit ', []],
  ['kubejoin completion f', ['fish']],
])('"%s" is completed with %j', async (line, words) => {
  const cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig, KUBEJOIN_COMPLETE: line })
  expect(wordsIn(await cli.out('completion bash'))).toEqual(words)
})

test('names come from the cluster that the line chooses', async () => {
  const KUBEJOIN_COMPLETE = `kubejoin --kubeconfig ${rig.plane.kubeconfig} user-data g`
  expect(wordsIn(await commandLine({ KUBEJOIN_COMPLETE }).out('completion bash'))).toEqual(['gpu'])
})

// zsh's zpty gives the shell a real terminal. The keys end in Tab and Enter, so the completed command runs.
const TYPIST = `zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2"'; echo READY$((6*7))'
zpty -r shell seen '*READY42*'
zpty -w shell $'kubejoin grant show wor\\t'
zpty -w shell 'exit'
zpty -r shell`

test.each([
  ['bash', '--norc -i', 'eval "$(kubejoin completion bash)"'],
  ['zsh', '-f -i', 'autoload compinit; compinit -u -D; eval "$(kubejoin completion zsh)"'],
])("Tab in %s completes a grant's name", async (name, flags, setUp) => {
  const zsh = await findProgram({ name: 'zsh', conda: 'zsh' })
  const shell = `${name === 'zsh' ? quote(zsh) : name} ${flags}`
  expect(await run(zsh, ['-fc', TYPIST, 'typist', shell, setUp], { env, timeout: 90_000 })).toMatch(/Name: +workers/)
})

test("fish completes a grant's name, and otherwise a file's", async () => {
  const fish = await findProgram({ name: 'fish', conda: 'fish' })
  const script = `kubejoin completion fish | source
complete -C 'kubejoin grant show '
complete -C 'kubejoin inspect super-adm'`
  const offers = await run(fish, ['--no-config', '-c', script], { env, cwd: rig.plane.dir })
  expect(wordsIn(offers)).toEqual(['gpu', 'workers', 'super-admin.conf'])
})

test('the log is a few short lines on a terminal, and every entry as JSON elsewhere', async () => {
  const { name, pass } = await rig.grant({ maxNodes: 1 }, 'pool')
  const service = rig.instance()
  await service.machine(pass, 'first').join()
  const late = service.machine(pass, 'late')
  for (let tries = 0; tries < 3; tries++) await late.requestToken()
  await succeeded(service.admin('GET', '/joins'))
  await succeeded(service.admin('POST', `/grants/${name}/rotate`))
  function written(isTTY: boolean) {
    const lines: string[] = []
    service.log.forEach(logTo({ isTTY, write: (line) => lines.push(line) } as any))
    return lines
  }
  expect(written(false).map((line) => JSON.parse(line))).toEqual(JSON.parse(JSON.stringify(service.log)))
  expect(written(true).map((line) => line.replace(/^\d\d:\d\d:\d\d |\n$/g, ''))).toEqual([
    'first [pool] got a token',
    expect.stringMatching(/^first \[pool\] had its certificate approved/),
    'first [pool] joined',
    expect.stringMatching(/^late \[pool\] refused \(grant_full\): All 1 places/),
    'system:serviceaccount:kubejoin:kubejoin-admin [pool] rotateGrant',
  ])
})
