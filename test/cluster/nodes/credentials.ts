// Node certificates, as a kubelet uses and renews them.
import { certificateRequest, succeeded, waitFor } from '../../lab/index.ts'
import { CSRS } from '../rig.ts'

export const NODES = '/api/v1/nodes'
export const NODE_LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases'
const KUBELET = {
  usages: ['digital signature', 'client auth'],
  signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
}

/** Files a CSR with `call`, has the admin approve it if asked to, and gives the new credential. */
async function obtain(plane, call, name: string, approve: boolean) {
  const { request, key } = await certificateRequest(name)
  const csr = await succeeded(call('POST', CSRS, { metadata: { generateName: 'csr-' }, spec: { request, ...KUBELET } }))
  if (approve) await plane.kubectl(['certificate', 'approve', csr.metadata.name])
  const signed = async () => (await plane.api('GET', `${CSRS}/${csr.metadata.name}`)).body.status.certificate
  return credential(plane, { name, key, cert: atob(await waitFor('a signature', signed, { interval: 50 })) })
}

export function credential(plane, { name, cert, key }: { name: string; cert: string; key: string }) {
  const call = (method, path, body?) => plane.api(method, path, body, { token: null, cert, key })
  return {
    name,
    cert,
    key,
    call,
    register: (metadata = {}) => call('POST', NODES, { metadata: { name, ...metadata } }),
    /** The status of a write that every working node may make, whether or not it has a Node. */
    write: async () => (await call('POST', `${NODE_LEASES}?dryRun=All`, { metadata: { name } })).status,
    /** The status of a dry run of asking for a renewal. `padding` makes the request longer. */
    async askToRenew(metadata = {}, padding = 0) {
      const request = btoa(`${'x'.repeat(padding)}\n${atob((await certificateRequest(name)).request)}`)
      const csr = { metadata: { generateName: 'csr-', ...metadata }, spec: { request, ...KUBELET } }
      return (await call('POST', `${CSRS}?dryRun=All`, csr)).status
    },
    renew: (forName = name) => obtain(plane, call, forName, forName !== name),
  }
}

/** The credential of a node that joins by other means than kubejoin. */
export const stranger = (plane, name: string) => obtain(plane, plane.api, name, true)

/** Joins a simulated machine, and gives its credential. */
export async function joined(rig, grant, name?: string) {
  const machine = rig.service.machine(grant.pass, name)
  await machine.join()
  return credential(rig.plane, machine.held)
}
