import { type ControlPlaneOptions, startControlPlane as start } from '../../src/demo/control-plane/start.ts'

export { jsonApi, succeeded } from '../../src/demo/control-plane/api.ts'
export { freePort } from '../../src/demo/control-plane/ports.ts'
export type { ControlPlane } from '../../src/demo/control-plane/start.ts'
export { attempt, run, startDaemon } from '../../src/demo/processes.ts'
export { findProgram } from '../../src/demo/programs/find.ts'
export { kubernetesProgram } from '../../src/demo/programs/kubernetes.ts'
export { waitFor } from '../../src/demo/wait.ts'

export function startControlPlane(options: ControlPlaneOptions = {}) {
  return start(options)
}
