// The built-in kinds as they come over the wire. The official types say Date where the JSON has strings.
// Our exported types reach these, and the package's index does not compile without @types/ws.
import type { V1NodeSpec } from '@kubernetes/client-node/dist/gen/models/V1NodeSpec.js'
import type { V1NodeStatus } from '@kubernetes/client-node/dist/gen/models/V1NodeStatus.js'
import type { Stored } from './collection.ts'

export interface Condition {
  type: string
  status: string
  reason?: string
  message?: string
  lastTransitionTime?: string
}

export interface KubeNode extends Stored {
  spec?: V1NodeSpec
  status?: Pick<V1NodeStatus, 'addresses' | 'nodeInfo' | 'images'> & { conditions?: Condition[] }
}

export interface ConfigMap extends Stored {
  data?: Record<string, string>
}

export interface Secret extends Stored {
  type?: string
  data?: Record<string, string>
  stringData?: Record<string, string>
}

export interface Lease extends Stored {
  spec: { holderIdentity: string }
}

export interface Csr extends Stored {
  spec: {
    request: string
    signerName: string
    username: string
    groups?: string[]
    extra?: Record<string, string[]>
    usages?: string[]
  }
  status?: { conditions?: Condition[]; certificate?: string }
}

/** Any object that `install` applies. */
export interface Manifest {
  apiVersion: string
  kind: string
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> }
  [field: string]: unknown
}
