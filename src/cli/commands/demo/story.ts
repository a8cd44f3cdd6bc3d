import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { quote } from 'shlex'
import { succeeded } from '../../../lab/control-plane/api.ts'
import { type ControlPlane, startControlPlane } from '../../../lab/control-plane/start.ts'
import { boot, type Machine } from '../../../lab/machines/boot.ts'
import { LOAD_POD_IMAGE } from '../../../lab/machines/guest-files.ts'
import { labId } from '../../../lab/machines/isolate.ts'
import { waitForReady } from '../../../lab/machines/nodes.ts'
import { detail, explainNoMachine, heading } from '../../../lab/narration.ts'
import { lastLines } from '../../../lab/processes.ts'
import { installService, type Service } from '../../../lab/service.ts'
import { simulatedMachine } from '../../../lab/simulated-machine.ts'
import { offerConsole } from './console.ts'

const GRANT = 'workers'
const NODE = 'worker-1'

/** The demo itself. Its programs are in the cache, and whoever started it removes what it leaves. */
export async function tell(entry: string, keep: boolean): Promise<void> {
  heading('Starting a throwaway control plane: etcd, kube-apiserver and kube-controller-manager')
  const plane = await startControlPlane(labId() ? { bindAddress: '0.0.0.0', port: 6443 } : {})

  heading('Installing and serving kubejoin')
  const service = await installService(entry, plane)
  await service.serve()
  detail(`$ kubejoin install --url ${service.url}\n$ kubejoin serve --listen ${new URL(service.url).host}`)

  heading('Creating a grant: who may join, and as what')
  await show(service, 'grant', 'create', GRANT, '--max-nodes', '3', '--label', 'node-role.kubernetes.io/worker=')

  const machine = labId() && (await bootMachine(service))
  await (machine ? followMachine(plane, machine) : joinSimulatedMachine(plane, service))

  heading('The machine has joined, and its token is deleted')
  await show(service, 'join', 'list')
  detail(`\n$ kubectl get nodes\n${await plane.kubectl(['get', 'nodes'])}`)
  if (keep) await offerCommands(entry, plane)
}

async function show(service: Service, ...args: string[]) {
  detail(`$ kubejoin ${args.join(' ')}\n${await service.cli(args)}`)
}

/** Some hosts give root its namespaces, and still no overlay or cgroup. The demo goes on without a machine there. */
async function bootMachine(service: Service) {
  heading(`Booting ${NODE}, a Debian machine whose user-data holds a signed pass and no cluster token`)
  detail(`$ kubejoin user-data ${GRANT}`)
  const userData = await service.cli(['user-data', GRANT])
  // The lab has no registry, so the machine takes its pods' image from its own disk.
  const files = {
    '/etc/systemd/system/containerd.service.d/image.conf': `[Service]\nExecStartPost=-${LOAD_POD_IMAGE}\n`,
  }
  return boot({ name: NODE, userData, files }).catch((error: Error) => explainNoMachine(lastLines(error.message, 1)))
}

async function followMachine(plane: ControlPlane, machine: Machine) {
  let shown = 0
  const relay = async () => {
    const lines = (await machine.output()).match(/^kubejoin.*\n/gm) ?? []
    for (const line of lines.slice(shown)) detail(`${NODE} | ${line}`)
    shown = lines.length
    if (!machine.isOn()) throw new Error(`${NODE} has powered off.`)
  }
  const { errors } = await machine.waitForCloudInit({ guard: relay })
  await relay()
  if (errors.length > 0) {
    const why = shown > 0 ? 'Its last line above says why.' : lastLines(await machine.output(), 6)
    throw new Error(`${NODE} did not join. ${why}`)
  }
  await waitForReady(plane, machine)
}

async function joinSimulatedMachine(plane: ControlPlane, service: Service) {
  heading(`Acting as machine ${NODE}`)
  detail(`$ kubejoin user-data ${GRANT} --format pass`)
  const pass = (await service.cli(['user-data', GRANT, '--format', 'pass'])).trim()
  const machine = simulatedMachine({ service: service.api, server: plane.server, pass, name: NODE })
  const { expiresAt } = await succeeded(machine.requestToken())
  detail(`Traded the pass for a bootstrap token that joins only ${NODE}, until ${expiresAt}`)
  detail(`Filed certificate request ${await machine.fileCsr()} with that token`)
  await machine.reach('approved')
  await machine.waitForCertificate()
  detail(`kubejoin approved it, and the cluster issued a certificate for system:node:${NODE}`)
  await machine.register()
  await machine.reach('joined')
  detail('Registered the Node with that certificate')
}

async function offerCommands(entry: string, plane: ControlPlane) {
  const enter = labId() ? `nsenter --net=/proc/${labId()}/ns/net ` : ''
  const launchers = { kubejoin: [process.execPath, entry], kubectl: [plane.pathOf('kubectl')] }
  const settings = `KUBECONFIG=${quote(plane.kubeconfig)} KUBECACHEDIR=${quote(join(plane.dir, 'kubectl-cache'))}`
  // A console that is started in the lab's network cannot be reached, so the command gives a link to the demo's own.
  const link = `if [ "\${1-}" = console ]; then cat ${quote(await offerConsole(plane))}; return; fi; `
  const functions = Object.entries(launchers).map(
    ([name, words]) =>
      `${name}() { ${name === 'kubejoin' ? link : ''}${settings} ${enter}${words.map(quote).join(' ')} "$@"; }\n`,
  )
  const file = join(plane.dir, 'commands.sh')
  await writeFile(file, functions.join(''))
  heading('Still running. In another terminal, try:')
  detail(`. ${quote(file)}
kubectl get nodes --show-labels
kubejoin user-data ${GRANT}
kubejoin token create
kubejoin console
kubejoin grant revoke ${GRANT}`)
  console.log('\nPress Ctrl-C here to stop and remove it all.')
}
