// A cluster with kubejoin, and the things that happen to it between a backup and a restore.
import { join } from 'node:path'
import { decodeJwt } from 'jose'
import { LABEL } from '../../../src/model/names.ts'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { CLAIMS, codeOf, OURS, unique } from '../rig.ts'

export const CORE = '/api/v1/namespaces/kubejoin'
export const STORED = [
  ...['joingrants', 'nodejoins', 'jointokens', 'joinmachines'].map((kind) => `${OURS}/${kind}`),
  CLAIMS,
  `${CORE}/secrets`,
]

export function siteOf(rig) {
  const { plane } = rig
  const cli = commandLine({ KUBECONFIG: plane.kubeconfig })
  const api = (...call) => succeeded(plane.api(...call))
  const site = {
    rig,
    cli,
    api,
    service: rig.instance(),
    /** Gives the service a new credential and empty caches. */
    async restart() {
      rig.tokens.service = await rig.tokenOf('kubejoin')
      site.service = rig.instance()
    },
    async grant(name: string, flags = '') {
      await cli.ok(`grant create ${name} ${flags}`)
      return site.passOf(name)
    },
    passOf: async (name: string) => (await cli.out(`user-data ${name} --format pass`)).trim(),
    /** A real machine's kubelet registers with its grant's label. */
    async join(pass: string, name: string, fields?) {
      await site.service.machine(pass, name).join(fields)
      await api('PATCH', `/api/v1/nodes/${name}`, { metadata: { labels: { [LABEL.grant]: decodeJwt(pass).sub } } })
    },
    /** What a new machine is told when it asks for a token. */
    async ask(pass: string, name = unique('asks'), fields?) {
      const answer = await site.service.machine(pass, name).requestToken(fields)
      return answer.status === 200 ? 'token' : codeOf(answer).slice(4)
    },
    states: async () => Object.fromEntries((await cli.json('grant list')).items.map((one) => [one.name, one.state])),
    findings: async (check: string) =>
      (await succeeded(site.doctor())).findings.filter((finding) => finding.check === check),
    doctor: async () =>
      rig.instance().api('GET', '/v1/clusters/default/diagnosis', undefined, {
        token: await rig.tokenOf('kubejoin-admin', ['kubejoin']),
      }),
    async backUp(flags = '') {
      const file = join(plane.dir, unique('backup'))
      await cli.ok(`backup --file ${file} ${flags}`)
      return file
    },
    async restore(file: string, flags = '') {
      const report = await cli.json(`restore --file ${file} --yes ${flags}`)
      await cli.ok('thaw')
      await site.restart()
      return report
    },
    /** Deletes what the namespace holds, in a tenth of the time that deleting the namespace takes. */
    async loseEverything() {
      for (const path of STORED) await api('DELETE', path)
      await plane.api('DELETE', `${CORE}/configmaps/kubejoin`)
    },
    async install(flags = '--url https://192.0.2.1:8443') {
      await cli.ok(`install ${flags}`)
      await site.restart()
    },
    async startAfresh() {
      await site.loseEverything()
      await rig.reset()
      await site.install()
    },
    /** The version of every stored object, to show that nothing was written. */
    async versions() {
      const lists = await Promise.all([...STORED, `${CORE}/configmaps`].map((path) => rig.list(path)))
      return lists.flat().map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`)
    },
    /** Applies a grant as Flux and Argo CD do. */
    applyFromGit(name: string, spec: object) {
      const metadata = { name, namespace: 'kubejoin' }
      const input = JSON.stringify({ apiVersion: 'kubejoin.internal/v1alpha1', kind: 'JoinGrant', metadata, spec })
      return plane.kubectl(['apply', '--server-side', '--field-manager=kustomize-controller', '-f', '-'], { input })
    },
  }
  return site
}
