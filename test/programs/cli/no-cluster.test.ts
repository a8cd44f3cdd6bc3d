// What CI can check of its files without a kubeconfig.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'

const home = mkdtempSync(join(tmpdir(), 'no-cluster-'))
const cli = commandLine({ HOME: home, KUBECONFIG: undefined, KUBERNETES_SERVICE_HOST: undefined })

function saved(name: string, text: string) {
  writeFileSync(join(home, name), text)
  return join(home, name)
}
const grant = (spec: string) => saved('grant.yaml', `name: workers\nspec: {expiresAt: 2099-01-01, ${spec}}`)

test('a dry run checks a grant with no cluster, and says that this is all that it checked', async () => {
  const { stdout, stderr } = await cli.ok(`grant apply --dry-run -f ${grant('maxNodes: 3')}`)
  expect(stdout).toBe('Grant "workers" is valid (dry run).\n')
  expect(stderr).toMatch(/more than two years.*only the file was checked/s)
  expect(await cli.refused(`grant apply --dry-run -f ${grant('maxNodse: 3')}`)).toContain('maxNodse')
})

test('a wildcard in noProxy gets a warning, unless it stands for the hosts of a domain', async () => {
  const proxy = 'proxy: {url: "http://proxy.example.com:3128", noProxy: ["10.*", "*.example.com", "*", 10.0.0.0/8]}'
  const { stderr } = await cli.ok(`grant apply --dry-run -f ${grant(proxy)}`)
  expect(stderr.match(/(?<=would ignore ).*?,/g)).toEqual(['"10.*",', '"*",'])
})

test('a real run, or a cluster that is named and cannot be had, is still an error', async () => {
  const apply = `grant apply -f ${grant('maxNodes: 3')}`
  expect(await cli.refused(apply)).toContain('There is no kubeconfig')
  expect(await cli.refused(`${apply} --dry-run --context prod`)).toContain('There is no kubeconfig')
  expect(await cli.refused(`${apply} --dry-run`, { KUBECONFIG: join(home, 'absent') })).toContain('names no file')
})

test('a dry run shows the machines of an inventory, with the columns and the group that flags choose', async () => {
  const hosts = saved('hosts', 'other serial=S0\n[rack]\nw1 tag=S1 hall=B row=7\n')
  const flags = '--group rack --column serial=tag --label-column Hall --label-column example.com/row=row'
  mkdirSync(join(home, 'host_vars'))
  expect(await cli.json(`machine import --grant rack --dry-run -f ${hosts} ${flags}`)).toMatchObject({
    machines: [{ nodeName: 'w1', serial: 'S1', labels: { hall: 'B', 'example.com/row': '7' } }],
    warnings: [expect.stringContaining('host_vars and group_vars were not read')],
  })
})
