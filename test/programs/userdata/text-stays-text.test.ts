// Of the script, only its block of variables is read here. test/machine/userdata/script-faults.test.ts runs the rest.
import { readFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import * as fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { toYaml } from '../../../src/cli/io/output.ts'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { kubeadm } from '../../../src/distributions/kubeadm/index.ts'
import { assignments } from '../../../src/lib/shell.ts'
import { readVariables, renderScript } from '../../../src/machine/render.ts'
import { cloudConfigStub, curlLine, shStub } from '../../../src/machine/stub/stub.ts'
import { findProgram, run } from '../../lab/index.ts'
import { anyGrantSpec, anyText, SEED } from '../../texts.ts'

const urlCA = readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8')
const stubOf = (spec) => ({ pass: 'eyJ.pass', url: 'https://join.example.com', urlCA, grantName: 'no', spec })
const specs = anyGrantSpec.map((fields) => GrantSpec.parse(fields))

let dash, python
beforeAll(async () => {
  dash = await findProgram({ name: 'dash', debian: 'dash' })
  const version = { args: ['-c', 'import yaml; print("has yaml")'], matches: /^has yaml$/m }
  python = await findProgram({ name: 'python3', version, conda: 'pyyaml' })
})

async function readByDash(variables: Record<string, string>) {
  const names = Object.keys(variables)
  const print = `printf '%s\\0' ${names.map((name) => `"$${name}"`).join(' ')}`
  // With no programs to find, a fault in the quoting can start none.
  const options = { input: `${assignments(variables)}\n${print}`, env: { PATH: '/nonexistent' }, cwd: tmpdir() }
  const values = (await run(dash, [], options)).split('\0')
  return Object.fromEntries(names.map((name, index) => [name, values[index]]))
}

async function readByPyYaml(documents: string[]) {
  const program = 'import json, sys, yaml; print(json.dumps([yaml.safe_load(d) for d in json.load(sys.stdin.buffer)]))'
  return JSON.parse(await run(python, ['-c', program], { input: JSON.stringify(documents) }))
}

/** Python is slow to start, so each run of a property takes a batch. */
const forBatches = (arbitrary, check) =>
  fc.assert(fc.asyncProperty(fc.array(arbitrary, { maxLength: 60, size: 'max' }), check), { seed: SEED, numRuns: 5 })

test('dash reads any text back from a variable', () =>
  forBatches(anyText, async (texts) => {
    const variables = Object.fromEntries(texts.map((text, index) => [`V${index}`, text]))
    expect(await readByDash(variables)).toEqual(variables)
  }))

test("dash reads every field of any grant back from the script's variables", () => {
  const silentCluster = { cache: { get: async () => [] } }
  const facts = { kubernetesVersion: 'v1.34.0', endpoint: 'https://192.0.2.1:6443', caCertificate: urlCA }
  const target = { facts, distribution: kubeadm, software: kubeadm.software[0] }
  const items = (list: string) => list.split('\n').filter(Boolean)
  const decoded = (base64: string) => Buffer.from(base64, 'base64').toString()
  const pairs = (record) => Object.entries(record).map((pair) => pair.join('='))

  const property = fc.asyncProperty(specs, async (spec) => {
    const variables = await readVariables(silentCluster, stubOf(spec), target)
    const script = await renderScript(silentCluster, stubOf(spec), target)
    const given = script.match(/^readonly .*/gm).flatMap((line) => line.split(' ').slice(1))
    expect(script).toContain(assignments(Object.fromEntries(given.map((name) => [name, variables[name]]))))

    const read = await readByDash(variables)

    expect(read).toEqual(variables)
    expect(read).toMatchObject({
      KJ_STUB: shStub(stubOf(spec)),
      KJ_PROXY: spec.proxy.url,
      KJ_ON_FAILURE: spec.onFailure.command,
      KJ_PROVIDER_ID_COMMAND: spec.providerId.command,
    })
    expect(items(read.KJ_KUBELET_ARGS)).toEqual(pairs(spec.kubeletArgs))
    expect(items(read.KJ_PRE_JOIN).map(decoded)).toEqual(spec.preJoin)
    expect(items(read.KJ_POST_JOIN).map(decoded)).toEqual(spec.postJoin)
    const files = items(read.KJ_FILES).map((line) => /^\d+:([^:]*):(.*)$/s.exec(line))
    expect(files.map(([, content, path]) => ({ path, content: decoded(content) }))).toEqual(spec.files)
  })
  return fc.assert(property, { seed: SEED })
})

test("PyYAML reads any grant's stub back from cloud-config, and its curl line from a line of runcmd", () =>
  forBatches(specs.map(stubOf), async (stubs) => {
    const documents = stubs.map((stub) => `${cloudConfigStub(stub)}runcmd:\n  - ${curlLine(stub)}`)
    expect(await readByPyYaml(documents)).toMatchObject(
      stubs.map((stub) => ({
        write_files: [{ permissions: '0700', content: shStub(stub) }],
        runcmd: [curlLine(stub).trim()],
      })),
    )
  }))

test('PyYAML reads any grant, and any text, back from what the command line prints', () =>
  forBatches(fc.oneof(specs, fc.dictionary(anyText, anyText)), async (values) => {
    expect(await readByPyYaml(await Promise.all(values.map(toYaml)))).toEqual(values)
  }))
