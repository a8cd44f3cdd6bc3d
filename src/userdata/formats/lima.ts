import { quote } from 'shlex'
import { type Facts, readFacts } from '../../cluster/facts.ts'
import { DISTRIBUTIONS } from '../../distributions/table.ts'
import type { Credential, Distribution, Target } from '../../distributions/types.ts'
import { isThisMachine } from '../../lib/addresses.ts'
import { Problem } from '../../lib/problems.ts'
import { type Stub, shStub, stubVariables } from '../../machine/stub/stub.ts'
import type { Format } from '../types.ts'
import { toYaml } from './yaml.ts'

// What every machine on Lima's default network is to itself.
const NAT_ADDRESS = '192.168.5.15'

// user-v2 takes the default network's place. shared comes beside it, and leaves eth0 with the NAT address.
const INTERFACES = { 'user-v2': 'eth0', shared: 'lima0' }

function refuseNatEndpoint({ endpoint }: Facts): void {
  if (new URL(endpoint).hostname !== NAT_ADDRESS) return
  throw new Problem(
    'unsupported_cluster',
    `The node endpoint is ${NAT_ADDRESS}, which on Lima is each machine's own address. Make the control plane again with: limactl start --name k8s --network lima:user-v2 template:k8s. If it has a second address that its certificate names, run: kubejoin install --node-endpoint ADDRESS:6443`,
  )
}

function refuseLoopbackService({ url }: Stub): void {
  const { hostname, port } = new URL(url)
  if (!isThisMachine(hostname)) return
  throw new Problem(
    'invalid_request',
    `A Lima machine would look for ${url} on itself. It reaches its host by name, so run: kubejoin up --url https://host.lima.internal:${port || 443}`,
  )
}

export const lima: Format = {
  contentType: 'application/yaml',
  async render(stub, { network = 'user-v2' }, cluster) {
    refuseLoopbackService(stub)
    refuseNatEndpoint(await readFacts(cluster))
    const chooseInterface = `#!/bin/sh\nmkdir -p /etc/kubejoin\necho ${INTERFACES[network]} >/etc/kubejoin/node-interface\n`
    return toYaml({
      minimumLimaVersion: '2.0.0',
      base: 'template:_images/ubuntu-lts',
      mounts: [],
      containerd: { system: false, user: false },
      networks: [{ lima: network }],
      // Lima runs these at every boot.
      provision: [chooseInterface, shStub(stub)].map((script) => ({ mode: 'system', script })),
      probes: [
        {
          description: 'the machine to join its cluster',
          script: `#!/bin/sh\nsudo test -e ${stubVariables(stub).KJ_JOINED}\n`,
          hint: 'See why it has not with: kubejoin join list --failed',
        },
      ],
    })
  },
  warnings: (_stub, { network }) =>
    network === 'shared' ? ['Lima has the shared network only on macOS. Elsewhere, leave out --network.'] : [],
}

function templateFor({ name, classic }: Distribution) {
  if (classic.lima) return classic.lima
  const fitting = DISTRIBUTIONS.flatMap((other) => (other.classic.lima ? other.name : [])).join(' and ')
  throw new Problem(
    'unsupported_cluster',
    `Lima's own templates join only ${fitting} clusters, and this is ${name}. Use: kubejoin user-data GRANT --format lima`,
  )
}

/** Throws unless one of Lima's own templates can join this cluster with a classic token. */
export function refuseUnlessLimaFits({ distribution, facts }: Target): void {
  templateFor(distribution)
  refuseNatEndpoint(facts)
}

/** The command that starts a worker from Lima's own template for the distribution. */
export function limaCommand(id: string, credential: Credential, { distribution, facts }: Target): string {
  const { template, params } = templateFor(distribution)(credential, facts)
  const flags = Object.entries(params).map(([name, value]) => `--param ${quote(`${name}=${value}`)}`)
  return `limactl start --name worker-${id} --network lima:user-v2 template:${template} ${flags.join(' ')}`
}
