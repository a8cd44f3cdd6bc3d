import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import {
  type ControlPlane,
  type ControlPlaneOptions,
  startControlPlane as start,
} from '../../src/demo/control-plane/start.ts'
import { labId } from '../../src/demo/machines/isolate.ts'
import { installService, type ServiceOptions } from '../../src/demo/service.ts'

export { jsonApi, succeeded } from '../../src/demo/control-plane/api.ts'
export { freePort } from '../../src/demo/control-plane/ports.ts'
export type { ControlPlane } from '../../src/demo/control-plane/start.ts'
export { boot, type Machine } from '../../src/demo/machines/boot.ts'
export { CONTAINERD_CONFIG, KUBEADM_DROP_IN, KUBELET_UNIT } from '../../src/demo/machines/guest-files.ts'
export { machineImage, POD_IMAGE } from '../../src/demo/machines/image.ts'
export { LAB_ADDRESS } from '../../src/demo/machines/isolate.ts'
export { isReady, waitForReady } from '../../src/demo/machines/nodes.ts'
export { attempt, run, startDaemon } from '../../src/demo/processes.ts'
export { findProgram } from '../../src/demo/programs/find.ts'
export { kubernetesProgram } from '../../src/demo/programs/kubernetes.ts'
export { certificateRequest, simulatedMachine } from '../../src/demo/simulated-machine.ts'
export { waitFor } from '../../src/demo/wait.ts'
export { loadPodImage, runPod } from './pods.ts'

/** In a machine test it also listens where machines look for it: 192.0.2.1:6443. */
export function startControlPlane(options: ControlPlaneOptions = {}) {
  return start(labId() ? { bindAddress: '0.0.0.0', port: 6443, ...options } : options)
}

/** This test run's own fresh build. */
export const DIST = process.env.LAB_DIST ?? fileURLToPath(new URL('../../dist', import.meta.url))
export const CLI = join(DIST, 'cli.js')

/** Runs the built command's `install` and, unless told not to, its `serve`. */
export async function startKubejoin(plane: ControlPlane, options: ServiceOptions & { serve?: boolean } = {}) {
  const service = await installService(CLI, plane, options)
  if (options.serve !== false) await service.serve()
  return service
}
