import { describe, expect, test } from 'vitest'
import { ACTIONS } from '../../../src/machine/actions/table.ts'
import { assemble, modulesOf } from '../../../src/machine/assemble.ts'
import { defaultHooks, HOOKS } from '../../../src/machine/hooks.ts'
import { codeOf } from '../../../src/machine/modules.ts'
import { OS_FAMILIES } from '../../../src/machine/os/table.ts'
import { residentFiles } from '../../../src/machine/resident/programs.ts'
import { shStub } from '../../../src/machine/stub/stub.ts'
import { callsIn, commandsIn, functionsIn } from '../../shell.ts'
import {
  DECLARATIONS,
  FUNCTIONS,
  MODULES,
  OPTIONS,
  operationsIn,
  PROOFS,
  partsOf,
  STEP_LINES,
  TARGETS,
} from './scripts.ts'

const kubeadm = TARGETS['kubeadm on kubeadm']
const namesOf = async (...options) =>
  modulesOf(await partsOf(kubeadm, ACTIONS.join, ...options)).map(({ name }) => name)

const known = new Map()
function read(text: string) {
  if (!known.has(text))
    known.set(text, {
      calls: [...callsIn(text, FUNCTIONS)],
      functions: functionsIn(text),
      inputs: text.replace(/^ *#.*/gm, '').match(/(?<=\$\{?)KJ_(?!RUN\b)\w+\b(?!:?-)/g) ?? [],
    })
  return known.get(text)
}

/** What would go wrong if these files ran as one program. */
function faultsOf(files: string[], inputs?: object): string[] {
  const all = (key: string) => files.flatMap((file) => read(file)[key])
  const defined = all('functions')
  const once = new Set(defined)
  return [
    ...all('calls').flatMap((name) => (once.has(name) ? [] : `${name} is not defined`)),
    ...defined.flatMap((name) => (once.delete(name) || name in HOOKS ? [] : `${name} is defined twice`)),
    ...all('inputs').flatMap((name) => (!inputs || name in inputs ? [] : `${name} is not an input`)),
  ]
}

test.each(DECLARATIONS)('module $name declares what it needs, uses and defines', (expected) => {
  expect(MODULES.filter(({ name }) => name === expected.name)).toMatchObject([expected])
})

describe.each(Object.entries(TARGETS))('for %s', (_name, target) => {
  const options = [{}, ...Object.values(OPTIONS), ...PROOFS]
  const everything = Object.assign({}, ...Object.values(OPTIONS), { runtime: undefined, skipPrepare: false })
  const grants = [...options, ...options.map((option) => ({ ...option, skipPrepare: true })), everything]

  test.each(Object.entries(ACTIONS))('%s defines each function that it calls, with any option', async (_, action) => {
    if (target.software.hasOwnKeys && action === ACTIONS.prepare)
      return expect(partsOf(target, action)).rejects.toThrow('all copies of an image would share them')
    for (const grant of grants) {
      const parts = await partsOf(target, action, grant)
      const modules = modulesOf(parts)
      const files = modules.map(({ text }) => text)
      const hooks = defaultHooks(modules, files.join('\n'))
      expect(faultsOf([...files, hooks], parts.inputs), Object.keys(grant).join()).toEqual([])
    }
  })

  test('kubejoin-node defines each function that it calls', () => {
    // Only some node software defines these, and their callers ask first.
    const optional = /^(runtime_socket|look_at_controller) /
    expect(faultsOf(residentFiles(target.software)).filter((fault) => !optional.test(fault))).toEqual([])
  })
})

test('the stub defines each function that it calls', () => {
  expect(faultsOf([shStub({ pass: 'eyJ.pass', url: 'https://join.example.com', spec: {} })])).toEqual([])
})

test('a call of a function that is missing is found, wherever it stands', () => {
  const calls = [
    'a_1',
    'if ! X=1 a_2; then :; fi',
    'x="$(echo "${y:-$(a_3)}")"',
    "case $1 in b_1 | b_2) a_4 ;; *) retry 'b_3' a_5 ;; esac",
    "cat <<END\nit's $(a_6) b_4\nEND",
    "awk 'b_5()' # b_6",
    'for b_7 in b_8; do { : && a_7; } | (a_8 >b_9 2>&1); done',
  ]
  expect(faultsOf([`retry() { :; }\n${calls.join('\n')}`]).sort()).toEqual(
    [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `a_${n} is not defined`),
  )
})

test('each function is used, so a hook whose name is mistyped is found', () => {
  const resident = Object.values(TARGETS).flatMap(({ software }) => residentFiles(software))
  const code = codeOf([...new Set([...MODULES.map(({ text }) => text), ...resident])]).replace(/^ *#.*|^\w+\(\)/gm, '')
  const named = new Set([...code.match(/\w+/g), ...MODULES.flatMap(({ defines }) => defines)])
  expect([...FUNCTIONS].filter((name) => !named.has(name))).toEqual([])
  expect(Object.keys(HOOKS).filter((name) => !FUNCTIONS.has(name) || !(code + STEP_LINES).includes(name))).toEqual([])
})

test('no module asks whether a function exists, or assigns to an input', () => {
  for (const { name, text } of MODULES) {
    const asked = commandsIn(text).filter(([program, argument]) => program === 'has' && FUNCTIONS.has(argument))
    expect([...asked, ...(text.match(/(?<![\w'^(|])KJ_(?!RUN=)\w+:?=/g) ?? [])], name).toEqual([])
  }
})

test('only the module http runs curl or wget', () => {
  const isClient = ([name, ...rest]) =>
    [name, ...(name === 'timeout' ? rest : [])].some((word) => /^"?(curl|wget|\$HTTP_CLIENT)/.test(word))
  const files = new Set([
    ...MODULES.map(({ text }) => text),
    ...Object.values(TARGETS).flatMap(({ software }) => residentFiles(software)),
  ])
  expect([...files].filter((text) => commandsIn(text).some(isClient))).toEqual([
    expect.stringContaining('# module: http\n'),
  ])
})

test.each(OS_FAMILIES)('the family $name has every operation', ({ name, format }) => {
  const others = OS_FAMILIES.flatMap((family) => [family.name, family.format]).filter(
    (one) => ![name, format].includes(one),
  )
  const operations = MODULES.filter((module) => !others.includes(module.name)).flatMap(({ text }) => operationsIn(text))
  expect(operations).toContain('install')
  expect(operations.filter((one) => !FUNCTIONS.has(`${name}_${one}`) && !FUNCTIONS.has(`${format}_${one}`))).toEqual([])
})

test.each([
  ['an unknown hook', '# defines: software_instal', 'software_instal, which is not a hook'],
  ['an unknown module', '# needs: tolm', 'no shell module "tolm"'],
])('%s is an error', async (_what, declaration, message) => {
  const parts = await partsOf(kubeadm, ACTIONS.join)
  expect(() => assemble({ ...parts, own: [...parts.own, `# module: mine\n${declaration}\n`] })).toThrow(message)
})

test('node software that lacks a hook which has no default is an error', async () => {
  const parts = await partsOf(kubeadm, ACTIONS.join)
  expect(() => assemble({ ...parts, own: [] })).toThrow('No shell module defines the hook software_install')
})

test.each([
  ['files', 'grant-files'],
  ['secretFiles', 'secrets'],
  ['caCertificates', 'trust'],
  ['preJoin', 'commands'],
  ['onFailure', 'commands'],
  ['env', 'environment'],
  ['proxy', 'proxy'],
  ['proxyPassword', 'proxy'],
  ['mirrors', 'containerd-mirrors'],
  ['registries', 'containerd-logins'],
  ['providerId', 'provider-id'],
  ['inventory', 'inventory'],
  ['servingCertificates', 'serving'],
])('only a grant with %s gets the module %s', async (option, module) => {
  expect(await namesOf()).not.toContain(module)
  expect(await namesOf(OPTIONS[option])).toContain(module)
})

test.each([
  ['keepSwap', ['swap']],
  ['crio', ['containerd', 'containerd-files']],
  ['containerd', ['crio']],
  ['existingRuntime', ['containerd', 'crio', 'toml']],
  ['skipPrepare', ['packages', 'apt', 'dnf', 'kernel', 'containerd', 'crio']],
])('a grant with %s does without %j', async (option, modules) => {
  expect(await namesOf()).toEqual(expect.arrayContaining(modules))
  expect((await namesOf(OPTIONS[option])).filter((name) => modules.includes(name))).toEqual([])
})

test.each(Object.entries(TARGETS).filter(([, { software }]) => !software.hasOwnKeys))(
  'prepare for %s has no pass, no call of the service and no private file',
  async (_name, target) => {
    const files = [
      ...OPTIONS.secretFiles.files,
      { path: '/etc/private', content: 'x', mode: '0640' },
      ...OPTIONS.files.files,
    ]
    const options = [OPTIONS.registries, OPTIONS.env, OPTIONS.proxyPassword, PROOFS[0], OPTIONS.skipPrepare, { files }]
    const script = assemble(await partsOf(target, ACTIONS.prepare, ...options))
    expect(script).toMatch(/\/etc\/motd.*step install/s)
    expect(script.match(/eyJ\.the\.pass|KJ_PASS|KJ_URL|call_service|\/etc\/private|krb5|RESIDENT_CODE/g)).toBeNull()
  },
)

test.each([
  [{}, 4950],
  [OPTIONS.skipPrepare, 3900],
])("a kubeadm worker's script with %j has at most %i lines", async (options, most) => {
  expect(assemble(await partsOf(kubeadm, ACTIONS.join, options)).split('\n').length).toBeLessThanOrEqual(most)
})

test('every input is read-only, and no function is in a script twice', async () => {
  const script = assemble(await partsOf(kubeadm, ACTIONS.join))
  const given = script.slice(0, script.indexOf('\nreadonly ')).match(/^KJ_\w+(?==)/gm)
  const fixed = script.match(/^readonly .*/gm).flatMap((line) => line.split(' ').slice(1))
  expect(new Set(fixed)).toEqual(new Set(given))
  expect(script.match(/^(compare_with_owner|try_addresses|undo_record|unit_flags)\(\)/gm)).toHaveLength(4)
})
