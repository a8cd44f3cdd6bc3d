// The service's pod, as far as the chart and `kubejoin deploy cluster` agree. The chart's copy is generated from this.
import { SERVICE_ACCOUNT } from '../model/names.ts'

const NOT_ROOT = 65532

export const SERVICE_POD = {
  serviceAccountName: SERVICE_ACCOUNT,
  automountServiceAccountToken: true,
  // A Service named kubejoin would set KUBEJOIN_* variables, which are the service's own settings.
  enableServiceLinks: false,
  // 5 s for traffic to move away, then up to 25 s of draining.
  terminationGracePeriodSeconds: 35,
  securityContext: {
    runAsNonRoot: true,
    runAsUser: NOT_ROOT,
    runAsGroup: NOT_ROOT,
    fsGroup: NOT_ROOT,
    seccompProfile: { type: 'RuntimeDefault' },
  },
}

export const CONFINED_CONTAINER = {
  terminationMessagePolicy: 'FallbackToLogsOnError',
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
}

/** It needs an image, its arguments, and a port named `api` that speaks `scheme`. */
export function serviceContainer(scheme: string) {
  const probe = (path: string) => ({ httpGet: { path, port: 'api', scheme }, timeoutSeconds: 5 })
  return {
    name: 'kubejoin',
    startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 90 },
    livenessProbe: { ...probe('/healthz'), failureThreshold: 6 },
    readinessProbe: probe('/readyz'),
    lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } },
    ...CONFINED_CONTAINER,
  }
}

/** Keeps a pod to the Nodes that have any of these labels. */
export const onNodesWith = (labels: string[]) => ({
  requiredDuringSchedulingIgnoredDuringExecution: {
    nodeSelectorTerms: labels.map((key) => ({ matchExpressions: [{ key, operator: 'Exists' }] })),
  },
})
