import type { Cluster } from './cluster.ts'

/** Makes a dry run, as the service, of creating a Secret that is not a token. Says whether it was refused, and by what. */
export async function probeConfinement(cluster: Cluster) {
  const service = await cluster.asService()
  const { ok, message } = await service.call({
    method: 'POST',
    path: '/api/v1/namespaces/kube-system/secrets',
    query: { dryRun: 'All' },
    body: { metadata: { name: 'kubejoin-probe' } },
    // Other policies may refuse with other statuses.
    tolerate: [400, 403, 422],
  })
  return { refused: !ok, byPolicy: message.includes('kubejoin-tokens'), message }
}

export const isConfined = async (cluster: Cluster) => (await probeConfinement(cluster)).byPolicy
