import * as z from 'zod'
import type { Settings } from '../../cluster/settings.ts'
import { ownSettings } from '../settings.ts'

export const settingFields = {
  microk8sImage: z
    .string()
    .regex(/^[a-z0-9][-\w./:@]{0,254}$/, 'must be an image reference, such as registry.example.com/busybox:1.37.0')
    .describe('The BusyBox image of the pod that writes tokens.'),
  microk8sAgentPort: z
    .string()
    .refine((text) => /^[1-9]\d{0,4}$/.test(text) && Number(text) <= 65_535, 'must be a port, from 1 to 65535')
    .describe("The cluster agent's port."),
}

export function microk8sSettings(settings: Settings) {
  const own = ownSettings(settingFields, settings)
  return {
    image: own.microk8sImage ?? 'docker.io/library/busybox:1.37.0',
    agentPort: own.microk8sAgentPort ?? '25000',
  }
}
