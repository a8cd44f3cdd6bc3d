import type { NodeSoftware } from '../types.ts'

/** A kubelet with nothing round it, for clusters whose own tools cannot run on the machine. */
export const kubelet: NodeSoftware = {
  name: 'kubelet',
  usesCsr: true,
  script: '',
  credential: ({ id, secret }, { endpoint }) => ({ token: `${id}.${secret}`, endpoint }),
}
