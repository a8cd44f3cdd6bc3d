import type { ZodType } from 'zod'
import type { FoundToken, NewToken, TokenStore } from '../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Facts } from '../cluster/facts.ts'
import type { Settings } from '../cluster/settings.ts'
import type { KubeNode, Manifest } from '../kube/objects.ts'
import type { Variables } from '../lib/shell.ts'
import type { Verdict } from '../lib/verdict.ts'
import type { GrantSpec } from '../model/grant.ts'
import type { NodeFiles, NodePlan } from './node-plan.ts'

/** What node software takes in order to join. */
export interface Credential {
  token: string
  /** `https://host:port` */
  endpoint: string
  /** For a kubeadm control-plane node: the key to the cluster's keys. */
  certificateKey?: string
}

/** The fields of a grant that only some node software takes. */
export type ParticularField =
  | 'kubeletConfig'
  | 'nodeExternalIP'
  | 'ignorePreflightErrors'
  | 'kubeadm'
  | 'kubeadm.timeouts'
  | 'kubeadm.parallelImagePulls'

/** What files are rendered from, besides the node's own plan. A node that has joined has no credential. */
export interface Rendering {
  cluster: Cluster
  facts: Facts
  credential?: Credential
}

/** What a machine runs. */
export interface NodeSoftware {
  name: string
  /** Whether it gets its certificate by a CSR, which is what lets a token be pinned. */
  usesCsr: boolean
  /** Whether an update can upgrade its workers, and what upgrades its other nodes. */
  upgrade: { ofWorkers?: boolean; ownTool: string }
  /** Set where it cannot register with labels and taints, so that the service applies them all. */
  configuredByService?: boolean
  /** Set if installing it makes keys, which all copies of an image would share. */
  hasOwnKeys?: boolean
  /** Its shell modules. */
  modules: string[]
  /** Its files of `kubejoin-node`, most of which are for a reset. */
  resident: string[]
  credential(token: NewToken, facts: Facts, details: Record<string, string>, spec?: GrantSpec): Credential
  variables?(cluster: Cluster, facts: Facts, spec: GrantSpec): Variables | Promise<Variables>
  /** The configuration files of one node. */
  render(plan: NodePlan, rendering: Rendering): NodeFiles | Promise<NodeFiles>
  /** The fields that it takes and other software may not, each with the first minor version of Kubernetes that does. */
  takes: Partial<Record<ParticularField, number>>
  /** The URLs, beside the API's, at which its machines join. */
  servers?(facts: Facts): string[]
  /** The URLs that its machines download from. */
  egress?(facts: Facts, spec: GrantSpec): string[]
}

/** How a kind of cluster takes control-plane nodes. `now` is in milliseconds since the epoch. */
export interface ControlPlaneJoins {
  software: NodeSoftware
  tokens: TokenStore
  /** Throws if the cluster or the grant lacks something that waiting will not bring. */
  refuseUnfit(cluster: Cluster, facts: Facts, spec: GrantSpec): Promise<void>
  /** Why the control plane, leaving out the node that is joining, cannot take a node now. */
  faultOf(cluster: Cluster, joining: string, now: number): Promise<string | undefined>
  /** What the cluster does not show yet of a new node's API server and its member of the datastore. */
  awaited(cluster: Cluster, nodeName: string, node: KubeNode | undefined, now: number): Promise<string | undefined>
  /** An admin's steps for taking a working node out. */
  leaving(nodeName: string): string[]
  /** The same for a machine that is gone. */
  cleaningUp(nodeName: string, address: string | undefined): string[]
  /** The copies of the cluster's keys that joins have made, and how to delete each by hand. It takes an admin's rights. */
  listUploads?(cluster: Cluster): Promise<{ tokenId: string; removal: string }[]>
}

/** Settings that follow from the state of a cluster. They decide what is installed, and are not stored. */
export interface Implied {
  settings: Record<string, string>
  warning: string
}

/** A kind of cluster. */
export interface Distribution {
  name: string
  /** Whether the cluster is of this kind. The first in the table to say so wins. */
  detect(cluster: Cluster): Promise<boolean>
  /** What its workers can run, the default first. */
  software: [NodeSoftware, ...NodeSoftware[]]
  tokens: TokenStore
  /** How it takes control-plane nodes, or why it cannot. */
  controlPlane: ControlPlaneJoins | string
  /** The names and addresses in its API server's certificate, where it publishes them. */
  apiServerNames?(cluster: Cluster): Promise<string[]>
  classic: {
    groups: string[]
    /** Whether its tokens must sign `cluster-info`. */
    signing: boolean
    /** A line to paste on a machine. */
    command(credential: Credential, facts: Facts): string
    /** Lima's own template that joins with such a token, where it has one. */
    lima?(credential: Credential, facts: Facts): { template: string; params: Record<string, string | undefined> }
  }
  /** The join tokens that the distribution makes for itself. */
  ownTokens?: {
    /** Says where they are, if they are not bootstrap tokens and so cannot be listed. */
    unlisted?: string
    /** Says what breaks without this bootstrap token, if it is one of them. */
    warningFor?(token: FoundToken): string | undefined
  }
  /** Set where the cluster's own RBAC approves every bootstrap token's CSR, so that unpinned names are expected. */
  approvesEveryToken?: boolean
  /** The Secret in `kube-system` that keeps another machine from taking a node's name, where there is one. */
  passwordSecret?(nodeName: string): string
  /** Shell modules and variables that it adds to any node software. */
  modules?: string[]
  variables?(cluster: Cluster, facts: Facts, spec: GrantSpec): Variables | Promise<Variables>
  /** Its own keys in the settings ConfigMap. Each checks the stored text, and is described for `install --help`. */
  settings?: Record<string, ZodType<unknown, string>>
  /** What `install` adds for it. The version is absent when printing without a cluster. */
  manifests?(settings: Settings, kubernetesVersion: string | undefined): Manifest[]
  implied?(cluster: Cluster, settings: Settings): Promise<Implied | undefined>
  /** The doctor's check of what is particular to it. */
  check?(cluster: Cluster): Promise<Verdict>
  /** What a token or a node's certificate may have led to, that neither a revocation nor an eviction ends. */
  remains?: string
  /** What an admin should know before relying on it. */
  warnings?: string[]
}

/** What one grant's machines join, and with what. */
export interface Target {
  facts: Facts
  distribution: Distribution
  software: NodeSoftware
  /** Whether a token gets a certificate for its own node name only. */
  pinned: boolean
  /** Set for a control-plane grant. */
  controlPlane?: ControlPlaneJoins
}
