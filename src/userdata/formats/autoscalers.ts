// User-data inside what an autoscaler reads.
import { autoscalingFaults } from '../../model/autoscaling.ts'
import type { Format } from '../types.ts'
import { mime } from './mime.ts'
import { toYaml } from './yaml.ts'

const POOL_LABEL = 'hcloud/node-group'

/** A value for `nodeConfigs.POOL`. The labels and taints tell the autoscaler what a node of an empty pool would be like. */
export const hetznerAutoscaler: Format = {
  contentType: 'application/json',
  async render(stub, options, cluster) {
    const { labels = {}, taints = [] } = stub.spec
    return `${JSON.stringify({ cloudInit: await mime.render(stub, options, cluster), labels, taints }, null, 2)}\n`
  },
  warnings: ({ spec, grantName }) => [
    ...autoscalingFaults(grantName, spec).map(({ detail, fix }) => `${detail} ${fix}`),
    ...(spec.labels?.[POOL_LABEL]
      ? []
      : [
          `The autoscaler finds the pool of a server that is gone by a label. Run: kubejoin grant edit ${grantName} --label ${POOL_LABEL}=POOL`,
        ]),
  ],
}

export const secret: Format = {
  contentType: 'application/yaml',
  render: async (stub, options, cluster) =>
    toYaml({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: options.secretName ?? `${stub.grantName}-bootstrap`, namespace: options.secretNamespace },
      stringData: { userData: await mime.render(stub, options, cluster) },
    }),
}
