import { generic } from './generic/index.ts'
import { k0s } from './k0s/index.ts'
import { k3s } from './k3s/index.ts'
import { kubeadm } from './kubeadm/index.ts'
import { microk8s } from './microk8s/index.ts'
import { rke2 } from './rke2/index.ts'
import { talos } from './talos/index.ts'
import type { Distribution } from './types.ts'

/** In the order of detection. Talos comes before kubeadm, whose ConfigMap outlives a migration. */
export const DISTRIBUTIONS: Distribution[] = [k3s, rke2, k0s, microk8s, talos, kubeadm, generic]
