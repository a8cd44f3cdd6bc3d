import { type Stub, shStub, stubVariables } from '../../machine/stub/stub.ts'
import { givesProviderId } from '../../proofs/table.ts'
import type { Format } from '../types.ts'
import { ignitionConfig, ignitionWarnings } from './ignition.ts'
import { toYaml } from './yaml.ts'

const DIRECTORY = '/run/cluster-api'

/**
 * Like the data of Cluster API's own bootstrap provider, this has only `write_files` and `runcmd`, because some
 * infrastructure providers carry it out without cloud-init. Some also wait for the sentinel file.
 */
const bootstrapConfig = (stub: Stub) =>
  `#cloud-config\n${toYaml({
    write_files: [{ path: `${DIRECTORY}/kubejoin.sh`, permissions: '0700', content: shStub(stub) }],
    runcmd: [
      `sh ${DIRECTORY}/kubejoin.sh && test -e ${stubVariables(stub).KJ_JOINED} && echo success >${DIRECTORY}/bootstrap-success.complete`,
    ],
  })}`

function hasProviderId({ spec: { providerId, externalCloudProvider, proof } }: Stub): boolean {
  return Boolean(providerId || externalCloudProvider || (proof && givesProviderId(proof)))
}

export const capi: Format = {
  contentType: 'application/yaml',
  render: (stub, { secretName, secretNamespace, capiCluster, bootstrapFormat = 'cloud-config' }) =>
    toYaml({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: {
        name: secretName ?? `${stub.grantName}-bootstrap`,
        namespace: secretNamespace,
        // No object owns this Secret, so `clusterctl move` takes it along only because of the label.
        labels: { 'clusterctl.cluster.x-k8s.io/move': '', 'cluster.x-k8s.io/cluster-name': capiCluster },
      },
      type: 'cluster.x-k8s.io/secret',
      stringData: {
        format: bootstrapFormat,
        value: bootstrapFormat === 'ignition' ? ignitionConfig(stub) : bootstrapConfig(stub),
      },
    }),
  warnings: (stub, { bootstrapFormat }) => [
    ...(bootstrapFormat === 'ignition' ? ignitionWarnings(stub) : []),
    ...(hasProviderId(stub)
      ? []
      : [
          "Cluster API finds a Machine's Node by its provider id. Unless your infrastructure provider sets it, give the grant providerId or externalCloudProvider.",
        ]),
  ],
}
