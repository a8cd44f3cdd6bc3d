// Runs the examples of the manual's pages as they are written, with only the service's address changed.
import { mkdtempSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { CLI, findProgram, run, startControlPlane, startKubejoin } from '../../lab/index.ts'

let plane
let service
beforeAll(async () => {
  plane = await startControlPlane()
  service = await startKubejoin(plane)
})
afterAll(async () => {
  await service?.stop()
  await plane?.stop()
})

const blocksOf = (page: string, language: string) =>
  [...readFileSync(`docs/${page}.md`, 'utf8').matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(
    ([, block]) => block,
  )

async function paste(page: string) {
  const cwd = mkdtempSync(join(plane.dir, 'manual-'))
  const programs = {
    kubejoin: CLI,
    kubectl: plane.pathOf('kubectl'),
    curl: await findProgram({ name: 'curl', conda: 'curl' }),
  }
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(cwd, name))
  const PATH = `${cwd}:${dirname(process.execPath)}:${process.env.PATH}`
  const script = blocksOf(page, 'sh').join('').replaceAll('https://192.0.2.5:8443', service.url)
  return run('env', ['-i', `PATH=${PATH}`, `HOME=${cwd}`, `KUBECONFIG=${plane.kubeconfig}`, 'sh', '-ec', script], {
    cwd,
  })
}

test('the examples of the command line work', async () => {
  expect(await paste('cli')).toMatch(/Installed kubejoin.*kubeadm join .*rack 7.*This removes kubejoin/s)
})

test('the examples of grants work', async () => {
  expect(await paste('grants')).toMatch(
    /Revoked grant "workers".*"gpu" created \(dry run\).*^gpu +2035-01-31T00:00:00Z +4/ms,
  )
})

test('the examples of the API work, and only the last is refused', async () => {
  const output = await paste('api')
  expect(output).toMatch(/"maxNodes":20.*"pinned":true.*\{"state":"issued"\}.*"complete":true,"deleted":\["\w{6}"\]/s)
  const refusal = JSON.parse(output.slice(output.indexOf('{"type":"urn:')))
  expect(refusal).toEqual({ ...JSON.parse(blocksOf('api', 'json')[0]), requestId: expect.any(String) })

  const token = (
    await plane.kubectl(['-n', 'kubejoin', 'create', 'token', 'autoscaler', '--audience', 'kubejoin'])
  ).trim()
  const codeAt = async (path: string) =>
    (await service.api('GET', `/v1/clusters/default/grants${path}`, undefined, { token })).body.code
  expect(await Promise.all(['/batch/user-data', '/other/user-data', '/batch'].map(codeAt))).toEqual([
    'grant_revoked',
    'forbidden',
    'forbidden',
  ])
})
