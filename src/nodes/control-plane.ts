import { CONTROL_PLANE_LABELS } from '../cluster/names.ts'
import type { KubeNode } from '../cluster/objects.ts'

export const isControlPlane = (node: KubeNode) =>
  CONTROL_PLANE_LABELS.some((label) => label in (node.metadata.labels ?? {}))
