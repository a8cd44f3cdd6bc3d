import { Command } from 'commander'
import { expect, test } from 'vitest'
import { addGrantFlags, applyFlags } from '../../../src/cli/grant-flags.ts'
import { validSpec } from '../../../src/grants/flags/spec.ts'
import { passwordsInTheClear } from '../../../src/model/clear-text.ts'
import { listReferences } from '../../../src/model/secrets.ts'

const expiresAt = '2030-01-01T00:00:00Z'
const from = { secretKeyRef: { name: 'site', key: 'k' } }
const edited = async (current, ...flags: string[]) =>
  validSpec(
    await applyFlags({ expiresAt, ...current }, addGrantFlags(new Command()).parse(flags, { from: 'user' }).opts()),
  )

test('flags make each kind of reference, and keep the plain items beside them', async () => {
  const spec = await edited(
    { files: [{ path: '/etc/plain', content: 'x' }] },
    ...['--write-file-from', '/etc/a=b:640=site/key.pem', '--env', 'ZONE=a=b', '--env-from', 'TOKEN=site/token'],
    ...['--registry-login', 'registry.example.com:5000=robot$ci+pull:site/registry'],
    ...['--proxy', 'http://rack@proxy:3128', '--proxy-password-from', 'site/proxy'],
  )

  expect(listReferences(spec).sort()).toEqual([
    'env.1.valueFrom=site/token',
    'files.1.contentFrom=site/key.pem',
    'proxy.passwordFrom=site/proxy',
    'registries.0.passwordFrom=site/registry',
  ])
  expect(spec).toMatchObject({
    files: [{ path: '/etc/plain' }, { path: '/etc/a=b', mode: '640' }],
    env: [{ name: 'ZONE', value: 'a=b' }, { name: 'TOKEN' }],
    registries: [{ host: 'registry.example.com:5000', username: 'robot$ci+pull' }],
  })
})

test.each([
  ['--registry-login', 'docker.io=me:hunter2'],
  ['--env-from', 'TOKEN=hunter2'],
  ['--proxy-password-from', 'hunter2'],
])('%s with a password in place of a reference is refused, without repeating it', async (...flag) => {
  const { message } = await edited({}, ...flag).catch((error) => error)
  expect(message).toMatch(/SECRET\/KEY, which names a Secret in namespace kubejoin-secrets/)
  expect(message).not.toContain('hunter2')
})

test.each([
  [{ files: [{ path: '/a' }] }, /exactly one of content and contentFrom/],
  [{ files: [{ path: '/a', content: '', contentFrom: from }] }, /exactly one of content and contentFrom/],
  [{ env: [{ name: 'A', value: '', valueFrom: from }] }, /exactly one of value and valueFrom/],
  [{ env: [{ name: 'A;B', value: '' }] }, /name of a shell variable/],
  [{ env: [{ name: 'KJ_RUN', value: '' }] }, /must not start with/],
  [{ env: [{ name: 'A', valueFrom: { secretKeyRef: { name: '../x', key: 'k' } } }] }, /a Secret's name/],
  [
    { env: [{ name: 'A', valueFrom: { secretKeyRef: { ...from.secretKeyRef, namespace: 'kubejoin' } } }] },
    /no such field/,
  ],
  [{ proxy: { url: 'http://proxy:3128', passwordFrom: from } }, /must have a user name and no password/],
  [{ proxy: { url: 'http://a:b@proxy:3128', passwordFrom: from } }, /must have a user name and no password/],
  [{ registries: [{ host: 'https://docker.io', username: 'a', passwordFrom: from }] }, /host of a registry/],
])('%j is refused', (fields, reason) => {
  expect(() => validSpec({ expiresAt, ...fields })).toThrow(reason)
})

const warningsFor = (fields) => passwordsInTheClear(validSpec({ expiresAt, ...fields }))

test.each([
  { proxy: { url: 'http://rack:hunter2@proxy:3128' } },
  { env: [{ name: 'REGISTRY_PASSWORD', value: 'hunter2' }] },
  { files: [{ path: '/a', content: '{"auths": {"x": {"auth": "aHVudGVyMjpodW50ZXIy"}}}' }] },
  { files: [{ path: '/a', content: 'configs:\n  auth:\n    password: "hunter2"\n' }] },
  { files: [{ path: '/a', content: '-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2' }] },
  { files: [{ path: '/a', content: 'machine apt.example.com login me password hunter2' }] },
  { preJoin: ['docker login -u me -p hunter2 registry.example.com'] },
  { postJoin: ['curl -u me:hunter2 https://cmdb.example.com'] },
  { onFailure: { command: 'agent --api-key=hunter2' } },
])('%j gets one warning, which does not repeat the password', (fields) => {
  expect(warningsFor(fields)).toEqual([expect.stringMatching(/^(?!.*hunter2).* seems to hold a password/)])
})

test('ordinary settings, and commands that take a password from elsewhere, get no warning', () => {
  const preJoin = [
    'curl -u "me:$PASSWORD" https://a.example.com:8443/x',
    'agent --token "$TOKEN" --password-file /etc/p',
  ]
  const files = [
    { path: '/a', content: 'PasswordAuthentication no\nautomountServiceAccountToken: false\ntoken: /run/token' },
  ]
  expect(warningsFor({ preJoin, files, proxy: { url: 'http://rack@proxy:3128', passwordFrom: from } })).toEqual([])
})
