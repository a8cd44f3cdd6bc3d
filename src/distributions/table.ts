import { kubeadm } from './kubeadm/index.ts'
import type { Distribution } from './types.ts'

/** In the order of detection. */
export const DISTRIBUTIONS: Distribution[] = [kubeadm]
